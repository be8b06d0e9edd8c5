package race

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"golang.org/x/sys/cpu"
)

// Header begins a Markdown table on standard output.
func Header(cells ...string) {
	fmt.Println()
	Row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

// Row adds to it.
func Row(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

// Met is the cell that says whether a target was reached.
func Met(met bool) string {
	if met {
		return "yes"
	}
	return "**no**"
}

// Machine describes this one in a sentence.
func Machine() string {
	processor := runtime.GOARCH
	info, _ := os.ReadFile("/proc/cpuinfo")
	if name := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); name != nil {
		processor = string(name[1])
	}
	if cpu.X86.HasAVX512BF16 { // it trains several times as fast
		processor += ", with AVX-512 BF16"
	}
	memory, _ := memlimit.FromSystem()
	return fmt.Sprintf("%s (%s) and %s of memory, on %s.",
		english.Plural(runtime.GOMAXPROCS(0), "core", ""), processor, humanize.IBytes(memory), runtime.GOOS)
}
