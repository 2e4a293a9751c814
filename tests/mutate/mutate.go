// Package mutate makes the short fuzzing run that every `go test` includes. Go's own fuzzer takes no
// seed, so a failure that it finds in CI would not repeat.
package mutate

import "math/rand/v2"

const (
	mutants = 3000
	// symbols are those that mean something in JSON, a number or base64, and a few that are not UTF-8.
	symbols = "{}[]\":,\\ \n-+.eE019Au=/\x00\xd0\xff"
)

// Corpus returns the samples, and then damaged copies of them: the same ones on every run.
func Corpus(samples ...string) []string {
	random := rand.New(rand.NewPCG(1, 2))
	corpus := append(make([]string, 0, len(samples)+mutants), samples...)
	piece := func() string {
		if random.IntN(3) > 0 {
			i := random.IntN(len(symbols) + 1)
			return symbols[i:min(i+1, len(symbols))]
		}
		other := samples[random.IntN(len(samples))]
		other = other[random.IntN(len(other)+1):]
		return other[:random.IntN(len(other)+1)]
	}
	for range mutants {
		text := samples[random.IntN(len(samples))]
		for range 1 + random.IntN(3) {
			from := random.IntN(len(text) + 1)
			text = text[:from] + piece() + text[min(from+random.IntN(3), len(text)):]
		}
		corpus = append(corpus, text)
	}
	return corpus
}
