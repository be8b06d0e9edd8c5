package gguf

import "encoding/binary"

// The blocks of 256 values. Each is cut into groups of 16 or 32, whose steps are small multiples of the block's unit.

// A plane holds some bits of each of a block's codes. Its bytes come in runs: the lowest bits of a run's bytes belong
// to as many consecutive codes, the next bits to the codes after those, and so on before the next run begins.
type plane struct {
	bytes     []byte
	run, bits int
}

type codes [256]uint8

// unpack joins two planes, of which the high one may be empty.
func (c *codes) unpack(low, high plane) {
	c.add(low, 0)
	c.add(high, low.bits)
}

func (c *codes) add(p plane, above int) {
	rest, mask := c[:], uint8(1)<<p.bits-1
	for from := 0; from < len(p.bytes); from += p.run {
		for shift := 0; shift < 8; shift, rest = shift+p.bits, rest[p.run:] {
			// Eight codes at a time.
			for i := 0; i < p.run; i += 8 {
				picked := binary.LittleEndian.Uint64(p.bytes[from+i:]) >> shift & (uint64(mask) * 0x0101010101010101)
				binary.LittleEndian.PutUint64(rest[i:], binary.LittleEndian.Uint64(rest[i:])|picked<<above)
			}
		}
	}
}

// scale writes one group: step * (code - zero) - drop.
func (c *codes) scale(group, size int, step float32, zero int, drop float32, dst []float32) {
	dst = dst[group*size:][:size]
	for i, code := range c[group*size:][:size] {
		dst[i] = float32(step*float32(int(code)-zero)) - drop
	}
}

func decodeQ2K(block []byte, dst []float32) {
	var c codes
	c.add(plane{block[16:80], 32, 2}, 0)
	stepUnit, dropUnit := half(block[80:]), half(block[82:])
	for group, pair := range block[:16] {
		c.scale(group, 16, stepUnit*float32(pair&15), 0, dropUnit*float32(pair>>4), dst)
	}
}

func decodeQ3K(block []byte, dst []float32) {
	var c codes
	c.unpack(plane{block[32:96], 32, 2}, plane{block[:32], 32, 1})
	lows, highs, unit := block[96:104], block[104:108], half(block[108:])
	for group := range 16 {
		multiple := lows[group%8]>>(group/8*4)&15 | highs[group%4]>>(group/4*2)&3<<4
		c.scale(group, 16, unit*float32(int(multiple)-32), 4, 0, dst)
	}
}

func decodeQ4K(block []byte, dst []float32) {
	var c codes
	c.add(plane{block[16:], 32, 4}, 0)
	c.scaleWithDrops(block, dst)
}

func decodeQ5K(block []byte, dst []float32) {
	var c codes
	c.unpack(plane{block[48:], 32, 4}, plane{block[16:48], 32, 1})
	c.scaleWithDrops(block, dst)
}

// scaleWithDrops reads the head of Q4_K and Q5_K: two units, and 12 bytes that hold a 6-bit multiple of each for eight
// groups. The last four groups keep their top bits in the spare bits of the first four.
func (c *codes) scaleWithDrops(block []byte, dst []float32) {
	stepUnit, dropUnit := half(block), half(block[2:])
	for group := range 4 {
		step, drop, later := block[4+group], block[8+group], block[12+group]
		c.scale(group, 32, stepUnit*float32(step&63), 0, dropUnit*float32(drop&63), dst)
		c.scale(group+4, 32, stepUnit*float32(step>>6<<4|later&15), 0, dropUnit*float32(drop>>6<<4|later>>4), dst)
	}
}

func decodeQ6K(block []byte, dst []float32) {
	var c codes
	c.unpack(plane{block[:128], 64, 4}, plane{block[128:192], 32, 2})
	unit := half(block[208:])
	for group, multiple := range block[192:208] {
		c.scale(group, 16, unit*float32(int8(multiple)), 32, 0, dst)
	}
}

func decodeIQ4XS(block []byte, dst []float32) {
	unit, highs, lows := half(block), binary.LittleEndian.Uint16(block[2:]), block[4:8]
	for group := range 8 {
		multiple := int(lows[group/2]>>(group%2*4)&15) | int(highs>>(2*group)&3)<<4
		uneven(block[8+16*group:], unit*float32(multiple-32), dst[32*group:])
	}
}
