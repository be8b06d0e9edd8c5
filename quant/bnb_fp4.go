package quant

// bnbFP4 is the 4-bit float of bitsandbytes, and what load_in_4bit means by default. Zero has two codes, one for
// each side, so zero itself is a rounding boundary.
var bnbFP4 = bnb4Bit("bnb-fp4", []float32{
	-1, -8. / 12, -6. / 12, -4. / 12, -3. / 12, -2. / 12, -0.0625 / 12, 0,
	0, 0.0625 / 12, 2. / 12, 3. / 12, 4. / 12, 6. / 12, 8. / 12, 1,
})
