package devices

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"labagent/hal"
	"labagent/spec"
)

// Describe writes a driver's example, options and actions, as Markdown that
// also reads well in a terminal.
func Describe(w io.Writer, driver hal.Driver) error {
	var b strings.Builder
	fmt.Fprintf(&b, "## %s\n\n%s\n\n```yaml\n%s\n```\n", driver.Name, driver.Summary,
		strings.TrimSpace("driver: "+driver.Name+"\n"+driver.Example))
	if driver.Options != nil {
		describeOptions(&b, driver.Options)
	}
	if driver.Example != "" {
		options, err := spec.Parse(driver.Name, []byte(driver.Example), nil)
		if err != nil {
			return err
		}
		example, err := driver.New("example", options, hal.NewBench(hal.WallClock{}))
		if err != nil {
			return err
		}
		b.WriteString("\nThe example's actions:\n\n")
		for _, a := range example.Actions() {
			describeAction(&b, a)
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func describeOptions(b *strings.Builder, options any) {
	b.WriteString("\n")
	table := tabwriter.NewWriter(b, 0, 0, 1, ' ', 0)
	fmt.Fprint(table, "| option\t| default\t| meaning |\n|-\t|-\t|-|\n")
	for _, f := range spec.Fields(options) {
		value := f.Default
		if f.Required {
			value = "required"
		} else if number, err := strconv.Atoi(value); err == nil && f.Role == "i2c_address" {
			value = fmt.Sprintf("%#x", number) // as data sheets give it
		}
		fmt.Fprintf(table, "| `%s`\t| %s\t| %s |\n", f.Name, value, f.Doc)
	}
	_ = table.Flush() // into memory
}

func describeAction(b *strings.Builder, a hal.Action) {
	item := func(indent, head, doc string, facts ...string) {
		if given := slices.DeleteFunc(facts, func(fact string) bool { return fact == "" }); len(given) > 0 {
			head += " (" + strings.Join(given, ", ") + ")"
		}
		fmt.Fprintf(b, "%s- %s\n", indent, strings.TrimSuffix(head+": "+doc, ": "))
	}
	item("", "`"+a.Name+"`", a.Doc, repeatNames[a.Repeat])
	for _, p := range a.Parameters {
		item("  ", "takes `"+p.Name+"`", p.Doc, append([]string{p.Unit}, limitsOf(p)...)...)
	}
	for _, r := range a.Results {
		item("  ", "gives `"+r.Name+"`", r.Doc, r.Unit)
	}
}

func limitsOf(p hal.Parameter) (facts []string) {
	if p.Text {
		facts = append(facts, "text")
	}
	if p.Integer {
		facts = append(facts, "whole")
	}
	if p.Min != nil {
		facts = append(facts, "from "+spec.Number(*p.Min).String())
	}
	if p.Max != nil {
		facts = append(facts, "up to "+spec.Number(*p.Max).String())
	}
	if p.Default != nil {
		facts = append(facts, "default "+p.Default.String())
	}
	return facts
}
