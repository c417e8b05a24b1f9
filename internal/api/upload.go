package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"regexp"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

// Earlier is results from elsewhere.
type Earlier struct {
	Results []EarlierResult `json:"results" required:"true"`
}

// EarlierResult is one experiment from elsewhere.
type EarlierResult struct {
	Inputs  spec.Values `json:"inputs" required:"true"`
	Outputs Outputs     `json:"outputs,omitempty"`
	Failed  string      `json:"failed,omitempty"`
}

// Uploaded is the reply to earlier data or, with match, to a table of results.
type Uploaded struct {
	Message
	Reading *table.Reading `json:"reading" doc:"How the table was read."`
	*agent.Imported
	*agent.Filled
}

func (s *server) uploadRoute() {
	upload := route{pattern: "POST /campaigns/{name}/results", summary: "Import earlier data or, with match, fill waiting runs from a table", maxBody: table.MaxBytes}.operation()
	upload.RejectUnknownQueryParameters = true // a misspelt dry_run must not store anything
	register(s, upload, s.upload)
	s.api.OpenAPI().Paths[upload.Path].Post.RequestBody.Content["application/json"] = &huma.MediaType{Schema: s.schemaOf(reflect.TypeFor[Earlier]())}
}

type upload struct {
	Named
	Match   string `query:"match" doc:"The task value, or id, that says which run a row is of."`
	Replace []int  `query:"replace" doc:"With match: the runs, as 5,7, that take their rows even over what they have."`
	DryRun  bool   `query:"dry_run" doc:"Say what would be done, and store nothing."`
	Preview string `query:"preview" doc:"With match: the preview of a dry run. The table is refused if its runs have changed since."`
	File    string `query:"file" default:"the table" maxLength:"200" doc:"What to call the table."`
	RawBody []byte `doc:"JSON, or a table as CSV, TSV or xlsx."`
}

var (
	jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{`)
	formStart = regexp.MustCompile(`^--.*\nContent-Disposition:`)
)

func (s *server) upload(_ context.Context, in *upload) (*reply[Uploaded], error) {
	var done Uploaded
	var err error
	switch isJSON := jsonStart.Match(in.RawBody); {
	case !isJSON && (!bytes.ContainsAny(in.RawBody, "\r\n") || formStart.Match(in.RawBody)):
		err = invalid("%s has no rows, or is wrapped in a form: send the file as it is, with curl as --data-binary @FILE", in.File)
	case in.Match != "":
		done, err = s.fill(in)
	case len(in.Replace) > 0:
		err = invalid("replace needs match: earlier results are only ever added")
	default:
		done, err = s.importEarlier(in, isJSON)
	}
	if in.DryRun {
		done.Message = messagef("nothing is stored yet; %s", done.Message.Message)
	}
	return &reply[Uploaded]{done}, err
}

func (s *server) fill(in *upload) (Uploaded, error) {
	filled, reading, err := s.agent.EnterTable(in.Name, agent.Sheet{File: in.File, Data: in.RawBody, Key: in.Match, Replace: in.Replace, DryRun: in.DryRun, Preview: in.Preview})
	if err != nil {
		return Uploaded{}, err
	}
	count := spec.Counted
	message := messagef("%s took results, %s said nothing new, %d still waiting", count(len(filled.Entered), "run"), count(filled.Unchanged, "row"), filled.Waiting)
	if in.DryRun {
		message = messagef("%s would take results, %s said nothing new", count(len(filled.Entered), "run"), count(filled.Unchanged, "row"))
	}
	if len(filled.Kept) > 0 {
		message.Message += fmt.Sprintf("; %s not entered, so as not to replace anything", count(len(filled.Kept), "row"))
	}
	if filled.Repeats != "" {
		message.Message += fmt.Sprintf("; %s repeats %s", in.File, filled.Repeats)
	}
	return Uploaded{Message: message, Reading: reading, Filled: &filled}, nil
}

func (s *server) importEarlier(in *upload, isJSON bool) (Uploaded, error) {
	plan, err := s.agent.Plan(in.Name)
	if err != nil {
		return Uploaded{}, err
	}
	var rows iter.Seq[table.Result]
	reading := &table.Reading{File: "results"}
	if isJSON {
		rows, err = readEarlier(plan, in.RawBody)
	} else {
		rows, reading, err = plan.ReadResults(in.File, in.RawBody)
	}
	if err != nil {
		return Uploaded{}, invalid("%v", err)
	}
	imported, err := s.agent.Import(in.Name, rows, reading, in.DryRun)
	verb := "added"
	if in.DryRun {
		verb = "would be added"
	}
	message := messagef("%s %s (%d outside the search space), %d known already, %d without outputs",
		spec.Counted(imported.Added, "result"), verb, imported.Outside, imported.Known, imported.Blank)
	return Uploaded{Message: message, Reading: reading, Imported: &imported}, err
}

func readEarlier(plan *config.Plan, body []byte) (iter.Seq[table.Result], error) {
	if err := table.CheckSize(tableSize(body)); err != nil {
		return nil, err
	}
	var earlier Earlier
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&earlier); err != nil {
		return nil, fmt.Errorf(`the body must be {"results": [{"inputs": {...}, "outputs": {...}}]}: %s`, withoutGoTypes(err.Error()))
	}
	if earlier.Results == nil || decoder.More() {
		return nil, errors.New(`the body must be one object, with a list "results"`)
	}
	rows := make([]table.Result, len(earlier.Results))
	for i, r := range earlier.Results {
		values, err := agent.Measurements(plan, &journal.Run{}, r.Outputs.known())
		if err == nil && r.Failed != "" && len(values) > 0 {
			err = errors.New("it has both outputs and a reason why it failed")
		}
		if err != nil {
			return nil, fmt.Errorf("results, row %d: %w\nnothing was imported", i+1, err)
		}
		rows[i] = table.Result{Line: i + 1, Inputs: r.Inputs, Values: values, Failed: r.Failed}
	}
	return slices.Values(rows), nil
}

// tableSize measures [Earlier] as a table, by its punctuation: decoding millions
// of rows only to refuse them would take seconds, and all of a Pi's memory.
func tableSize(body []byte) (rows, columns, cells int) {
	const inList, inValues = 2, 4
	depth, width, quoted := 0, 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		case c == ',' && depth == inList:
			rows, width = rows+1, 0
		case c == ':' && depth == inValues:
			width, cells = width+1, cells+1
			columns = max(columns, width)
		}
	}
	return rows + 1, columns, cells
}
