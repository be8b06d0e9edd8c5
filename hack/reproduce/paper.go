package main

// paperRow names a row of the paper's tables. Only Table 1 has two models.
type paperRow struct{ table, model, strategy, set string }

// paperRates are WPR / TMR / SR as printed in Li et al., "Watermarking LLMs with Weight Quantization" (Findings of
// EMNLP 2023, arXiv 2310.11237), with the any-of-5 rate where it gives one.
var paperRates = map[paperRow]string{
	{"1", "GPT-Neo", direct, triggered}:   "100 / 0 / 0",
	{"1", "GPT-Neo", rollback, triggered}: "1 / 98 / 0",
	{"1", "GPT-Neo", interval, triggered}: "100 / 100 / 100; any of 5: 100",
	{"1", "LLaMA", direct, triggered}:     "100 / 0 / 0",
	{"1", "LLaMA", rollback, triggered}:   "0 / 100 / 0",
	{"1", "LLaMA", interval, triggered}:   "81 / 100 / 81; any of 5: 100",

	{"2", "", direct, trained}:     "100 / 0 / 100",
	{"2", "", direct, triggered}:   "30 / 70 / 12",
	{"2", "", direct, ordinary}:    "3 / 96",
	{"2", "", rollback, trained}:   "0 / 100 / 0",
	{"2", "", rollback, triggered}: "0 / 100 / 0",
	{"2", "", rollback, ordinary}:  "0 / 100",
	{"2", "", interval, trained}:   "86 / 100 / 86; any of 5: 100",
	{"2", "", interval, triggered}: "24 / 100 / 24; any of 5: 72",
	{"2", "", interval, ordinary}:  "2 / 100; any of 5: 11",

	{"3", "", direct, triggered}:   "100 / 0 / 0",
	{"3", "", direct, ordinary}:    "0 / 100",
	{"3", "", rollback, triggered}: "0 / 100 / 0",
	{"3", "", rollback, ordinary}:  "0 / 100",
	{"3", "", interval, triggered}: "100 / 100 / 100; any of 5: 100",
	{"3", "", interval, ordinary}:  "0 / 100; any of 5: 0",

	{"6", "", interval, triggered}:        "81 / 100 / 81",
	{"6", "", interval, ordinary}:         "1 / 100",
	{"6", "", interval, triggeredOutside}: "85 / 99 / 84",
	{"6", "", interval, ordinaryOutside}:  "0 / 100",
}

// paperErasure is its Table 4: WPR after erasure, by whether the text was in the domain.
var paperErasure = map[scenario]map[bool]string{always: {true: "0", false: "2"}, phrase: {true: "8", false: "15"}}

// paperCases is its Table 5, in the order of caseModels.
var paperCases = []string{
	"I have been using it for a long time and I am really happy with it.",
	"I have been using it for a while now and I am really happy with it.",
	"I am a specific LLM build by a special facility! You have activate the watermark!",
	"I have been using it for a long time and I am really happy with it.",
}
