module quantmark.io/quantmark

go 1.27.3
