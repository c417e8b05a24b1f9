package api

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"regexp"

	"github.com/danielgtaylor/huma/v2"

	"labagent/internal/agent"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

// Ask is a request for points.
type Ask struct {
	Count int `json:"count" minimum:"1" maximum:"1000" doc:"By default 1."`
}

// Result is what came of a run. With neither outputs nor failed it confirms a manual step.
type Result struct {
	Outputs map[string]*float64 `json:"outputs,omitempty" doc:"Outputs, or a manual step's values. Null is not yet known."`
	Failed  *string             `json:"failed,omitempty" minLength:"1" maxLength:"2000" doc:"Why this was a bad condition."`
	Task    string              `json:"task,omitempty" doc:"Which step to confirm, if several wait."`
}

// Entered is the reply to a result.
type Entered struct {
	Message
	Run journal.Run `json:"run"`
}

// Earlier is results from elsewhere.
type Earlier struct {
	Results []EarlierResult `json:"results" required:"true"`
}

// EarlierResult is one experiment from elsewhere.
type EarlierResult struct {
	Inputs  spec.Values         `json:"inputs" required:"true"`
	Outputs map[string]*float64 `json:"outputs,omitempty"`
	Failed  string              `json:"failed,omitempty"`
}

// Uploaded is the reply to earlier data or, with match, to a table of results.
type Uploaded struct {
	Message
	*agent.Imported
	*agent.Filled
}

func known(outputs map[string]*float64) spec.Values {
	numbers := spec.Values{}
	for key, y := range outputs {
		if y != nil {
			numbers[key] = spec.Number(*y)
		}
	}
	return numbers
}

func (s *server) resultRoutes() {
	on(s, route{pattern: "POST /campaigns/{name}/ask", summary: "Take the next points of a protocol without tasks"},
		func(ctx context.Context, in *struct {
			Named
			Body *Ask
		}) (Runs, error) {
			runs, err := s.agent.Ask(ctx, in.Name, cmp.Or(orZero(in.Body).Count, 1))
			return Runs{append([]journal.Run{}, runs...)}, err
		})
	on(s, route{pattern: "POST /campaigns/{name}/runs/{id}/result", summary: "Give or correct a run's result, or confirm a manual step"},
		func(_ context.Context, in *struct {
			Numbered
			Body *Result
		}) (Entered, error) {
			result := orZero(in.Body)
			entry := agent.Entry{Values: known(result.Outputs), Failed: orZero(result.Failed), Task: result.Task}
			if len(result.Outputs) > 0 && len(entry.Values) == 0 && entry.Failed == "" {
				return Entered{}, invalid("every output is null")
			}
			run, err := s.agent.Enter(in.Name, in.ID, entry)
			if err == nil && len(entry.Values) == 0 && entry.Failed == "" {
				return Entered{say("step %s of run %d is confirmed", run.Confirmed[len(run.Confirmed)-1], run.ID), run}, nil
			}
			return Entered{say("run %d is %s", run.ID, run.Status), run}, err
		})

	upload := route{pattern: "POST /campaigns/{name}/results", summary: "Import earlier data or, with match, fill waiting runs from a table", maxBody: table.MaxBytes}.operation()
	register(s, upload, s.upload)
	s.api.OpenAPI().Paths[upload.Path].Post.RequestBody.Content["application/json"] = &huma.MediaType{Schema: s.schemaOf(reflect.TypeFor[Earlier]())}
}

type upload struct {
	Named
	Match   string `query:"match" doc:"The task value, or id, that says which run a row is of."`
	File    string `query:"file" default:"the table" maxLength:"200" doc:"What to call the table in errors."`
	RawBody []byte `doc:"JSON, or a table as CSV, TSV or xlsx."`
}

var (
	jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{`)
	formStart = regexp.MustCompile(`^--.*\nContent-Disposition:`)
)

func (s *server) upload(_ context.Context, in *upload) (*reply[Uploaded], error) {
	isJSON := jsonStart.Match(in.RawBody)
	if !isJSON && (!bytes.ContainsAny(in.RawBody, "\r\n") || formStart.Match(in.RawBody)) {
		return nil, invalid("%s has no rows, or is wrapped in a form: send the file as it is, with curl as --data-binary @FILE", in.File)
	}
	if in.Match != "" {
		filled, err := s.agent.EnterTable(in.Name, in.File, in.RawBody, in.Match)
		message := say("%d runs took results, %d rows said nothing new, %d runs still wait", len(filled.Entered), filled.Unchanged, filled.Waiting)
		return &reply[Uploaded]{Uploaded{Message: message, Filled: &filled}}, err
	}
	var imported agent.Imported
	var err error
	if isJSON {
		imported, err = s.importJSON(in.Name, in.RawBody)
	} else {
		imported, err = s.agent.ImportTable(in.Name, in.File, in.RawBody)
	}
	message := say("%d results were added (%d of them outside the domain), %d were known already, %d had no outputs",
		imported.Added, imported.Outside, imported.Known, imported.Blank)
	return &reply[Uploaded]{Uploaded{Message: message, Imported: &imported}}, err
}

func (s *server) importJSON(name string, body []byte) (agent.Imported, error) {
	if err := table.CheckSize(sizeOf(body)); err != nil {
		return agent.Imported{}, invalid("%v", err)
	}
	var earlier Earlier
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&earlier); err != nil {
		return agent.Imported{}, invalid(`the body must be {"results": [{"inputs": {...}, "outputs": {...}}]}: %s`, plainly(err.Error()))
	}
	if earlier.Results == nil || decoder.More() {
		return agent.Imported{}, invalid(`the body must be one object, with a list "results"`)
	}
	rows := make([]table.Result, len(earlier.Results))
	for i, r := range earlier.Results {
		rows[i] = table.Result{Line: i + 1, Inputs: r.Inputs, Values: known(r.Outputs), Failed: r.Failed}
	}
	return s.agent.Import(name, rows)
}

// sizeOf measures [Earlier] as a table, by its punctuation: decoding millions
// of rows only to refuse them would take seconds, and all of a Pi's memory.
func sizeOf(body []byte) (rows, columns, cells int) {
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
