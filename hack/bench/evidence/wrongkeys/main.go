// Command wrongkeys scores a recipient's copy with its own key and with many others, in one pass over the weights.
// It prints each statistic's scores as JSON, the own key's first.
//
// Usage: wrongkeys COPY ORIGINAL KEY_FILE RECIPIENT COUNT
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"log"
	"os"
	"strconv"

	"quantmark.io/quantmark/trainer/signature"
	"quantmark.io/quantmark/trainer/suspect"
	"quantmark.io/quantmark/trainer/verify"
)

func main() {
	if len(os.Args) != 6 {
		log.Fatal("usage: wrongkeys COPY ORIGINAL KEY_FILE RECIPIENT COUNT")
	}
	keys := [][]byte{must(os.ReadFile(os.Args[3]))}
	for number := range must(strconv.Atoi(os.Args[5])) {
		keys = append(keys, fmt.Appendf(nil, "a-wrong-key-for-the-benchmark-number-%d", number))
	}
	var claims []verify.Claim
	for _, key := range keys {
		claims = append(claims, verify.Claim{Key: must(signature.ParseKey(key)), Recipient: os.Args[4]})
	}
	pairs, _ := verify.Pairs(open(os.Args[1]), open(os.Args[2]))
	statistics := []verify.Statistic{verify.Difference, verify.Residual, verify.Raw}
	scores := map[verify.Statistic][]float64{}
	for statistic, tally := range must(verify.Scan(context.Background(), pairs, statistics, claims)) {
		for i := range claims {
			scores[statistic] = append(scores[statistic], tally.Score(i))
		}
	}
	fmt.Printf("%s\n", must(json.Marshal(scores)))
}

func open(dir string) *suspect.Model {
	return must(suspect.Open(dir, must(suspect.Choose(must(fs.Glob(os.DirFS(dir), "*")), ""))))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
