package config

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"labagent/spec"
)

func TestSchemaDescribesTheParts(t *testing.T) {
	text := must(Schema(stockParts()))
	var schema spec.Schema
	if err := json.Unmarshal(text, &schema); err != nil {
		t.Fatal(err)
	}
	for _, ref := range regexp.MustCompile(`"#/definitions/(\w+)"`).FindAllSubmatch(text, -1) {
		if schema.Definitions[string(ref[1])] == nil {
			t.Errorf("%s is not defined", ref[0])
		}
	}
	equal(t, "required of a campaign", schema.Definitions["campaign"].Required, []string{"name", "protocol"})
	equal(t, "unknown keys of a task", schema.Definitions["task"].Additional, any(false))
	equal(t, "default", schema.Definitions["interlock"].Properties["every"].Default, any("1s"))
	equal(t, "drivers", len(schema.Definitions["device"].AllOf), len(stockParts().Drivers))
	equal(t, "a grid's parameter", schema.Definitions["optimizer"].AllOf[1].Then.Properties["descending"].Type, []string{"boolean"})
}

// reference is the pages that describe the bench file.
func reference() []byte {
	return slices.Concat(must(readFile("../../docs/bench-file.md", spec.MaxBytes)), must(readFile("../../docs/routines.md", spec.MaxBytes)))
}

func TestTheReferenceNamesEveryKey(t *testing.T) {
	page := string(reference())
	for _, shape := range fileShapes() {
		for _, field := range spec.Fields(shape) {
			if !strings.Contains(page, "`"+field.Name+"`") {
				t.Errorf("docs/bench-file.md does not describe %s of %T", field.Name, shape)
			}
		}
	}
}

func fileShapes() []any {
	return []any{benchFile{}, deviceFile{}, supplyFile{}, interlockFile{}, Alerts{}, protocolFile{}, inputFile{}, outputFile{}, constraintFile{}, taskFile{}, campaignFile{},
		routineFile{}, parameterFile{}, routineKeys{}, Control{}, Limit{}}
}

func TestTheReferenceExamplesLoad(t *testing.T) {
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(reference(), -1)
	equal(t, "there are examples", len(examples) > 0, true)
	for _, example := range examples {
		equal(t, "warnings", must(Read(Source{Path: "example", Text: example[1]}, stockParts())).Warnings, nil)
	}
}
