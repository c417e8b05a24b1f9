package devices

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"labagent/hal"
	"labagent/spec"
)

// overflow is where SCPI's codes for overload (9.9E37) and not-a-number (9.91E37) begin.
const overflow = 9e37

// Plausible says which numbers can be true readings.
type Plausible struct {
	Min         *float64  `yaml:"min" role:"harmless" doc:"A reading below this is a fault."`
	Max         *float64  `yaml:"max" role:"harmless" doc:"A reading above this is a fault."`
	Invalid     []float64 `yaml:"invalid" role:"harmless" doc:"Numbers by which the instrument says that it has no reading, such as -127."`
	FrozenAfter int       `yaml:"frozen_after" role:"harmless" doc:"The same reading this many times in a row is a fault."`
}

// validator refuses the readings of one quantity that look like numbers and are not.
type validator struct {
	Plausible
	name string

	mu   sync.Mutex
	last float64
	same int
}

func (p Plausible) validator(name string) *validator { return &validator{Plausible: p, name: name} }

// read does not count an onlooker's reading towards frozen_after.
func (g *validator) read(x float64, by hal.Priority) (spec.Value, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if by != hal.OnlookerPriority {
		if x != g.last {
			g.last, g.same = x, 0
		}
		g.same++
	}
	var why string
	switch {
	case !(math.Abs(x) < overflow) || slices.Contains(g.Invalid, x):
		why = "which stands for no reading"
	case g.Min != nil && x < *g.Min:
		why = fmt.Sprintf("below its min of %v", *g.Min)
	case g.Max != nil && x > *g.Max:
		why = fmt.Sprintf("above its max of %v", *g.Max)
	case g.FrozenAfter > 1 && x == g.last && g.same >= g.FrozenAfter:
		why = fmt.Sprintf("%d times in a row: the sensor seems frozen", g.same)
	default:
		return spec.Number(x), nil
	}
	return spec.Value{}, fmt.Errorf("%s reads %v, %s", g.name, x, why)
}

// Signature is how a bench file declares an action, for the text and command drivers.
type Signature struct {
	Doc        string                     `yaml:"doc" role:"harmless" doc:"What the action does."`
	Repeat     string                     `yaml:"repeat" role:"harmless" enum:"never,safe,reading" doc:"What sending it again would do; never unless given."`
	Parameters spec.Map[parameterOptions] `yaml:"parameters" doc:"The values that it takes, by name."`
	Results    spec.Map[resultOptions]    `yaml:"results" doc:"The values that it returns, by name."`
}

type parameterOptions struct {
	Node    spec.Node   `yaml:"-"`
	Doc     string      `yaml:"doc" role:"harmless" doc:"What it means."`
	Unit    string      `yaml:"unit" doc:"Its unit."`
	Min     spec.Node   `yaml:"min" role:"harmless" doc:"The least value: a number, or a formula over constants."`
	Max     spec.Node   `yaml:"max" role:"harmless" doc:"The greatest value: a number, or a formula over constants."`
	Integer bool        `yaml:"integer" doc:"Whether it must be a whole number."`
	Text    bool        `yaml:"text" doc:"Whether it is text."`
	Values  []string    `yaml:"values" doc:"The only texts allowed."`
	Default *spec.Value `yaml:"default" doc:"The value when none is given."`
}

type resultOptions struct {
	Doc       string            `yaml:"doc" role:"harmless" doc:"What it means."`
	Unit      string            `yaml:"unit" doc:"Its unit."`
	Text      bool              `yaml:"text" doc:"Whether it is text."`
	Words     spec.Map[float64] `yaml:"words" doc:"In the replies of a text device, words that stand for numbers, such as ON for 1."`
	Plausible `yaml:",inline"`
}

// action checks the declaration of everything but the results.
func (s Signature) action(name spec.Node, constants spec.Values) (hal.Action, error) {
	a := hal.Action{Name: name.Text(), Doc: s.Doc, Repeat: repeatNamed(s.Repeat, hal.Never)}
	faults := []error{checkName(name)}
	for _, e := range s.Parameters {
		p, err := e.Value.parameter(e.At, constants)
		a.Parameters, faults = append(a.Parameters, p), append(faults, err)
		if _, clash := constants[e.Key]; clash || s.Results.Find(e.Key) != nil {
			faults = append(faults, e.At.Errorf("%s is also the name of a result or a constant", e.Key))
		}
	}
	for _, e := range s.Results {
		faults = append(faults, checkName(e.At))
	}
	return a, errors.Join(faults...)
}

func (o parameterOptions) parameter(name spec.Node, constants spec.Values) (hal.Parameter, error) {
	p := hal.Parameter{Name: name.Text(), Doc: o.Doc, Unit: o.Unit, Integer: o.Integer, Text: o.Text || o.Values != nil, Default: o.Default}
	var minErr, maxErr error
	p.Min, minErr = limit(o.Min, constants)
	p.Max, maxErr = limit(o.Max, constants)
	if err := errors.Join(checkName(name), minErr, maxErr); err != nil {
		return p, err
	}
	switch {
	case p.Text && (p.Integer || p.Min != nil || p.Max != nil):
		return p, name.Errorf("%s is text, so it takes no min, max or integer", p.Name)
	case p.Min != nil && p.Max != nil && *p.Min > *p.Max:
		return p, name.Errorf("the min of %s is above its max", p.Name)
	}
	if o.Values != nil {
		p.Check = func(v spec.Value) error {
			if !slices.Contains(o.Values, v.String()) {
				return fmt.Errorf("%q is not one of %s", v, strings.Join(o.Values, ", "))
			}
			return nil
		}
	}
	if p.Default == nil {
		return p, nil
	}
	if p.Text {
		p.Default = new(spec.Text(o.Node.Get("default").Text())) // 007 stays 007
	}
	if _, err := p.Prepare(*p.Default); err != nil {
		return p, o.Node.Get("default").Errorf("the default of %v", err)
	}
	return p, nil
}

func limit(n spec.Node, constants spec.Values) (*float64, error) {
	if !n.Exists() {
		return nil, nil
	}
	f, err := n.Formula(scopeOf(constants))
	if err != nil {
		return nil, err
	}
	x, err := f.Number(constants)
	if err != nil {
		return nil, n.Errorf("a limit must be a number: %v", err)
	}
	return &x, nil
}

func (o resultOptions) result(name string) hal.Result {
	return hal.Result{Name: name, Doc: o.Doc, Unit: o.Unit, Text: o.Text}
}

func scopeOf(values spec.Values) spec.Scope {
	scope := spec.Scope{Names: map[string]spec.Kind{}}
	for name, v := range values {
		scope.Names[name] = v.Kind()
	}
	return scope
}

func kind(text bool) spec.Kind {
	if text {
		return spec.KindText
	}
	return spec.KindNumber
}

const namePattern = `[\pL_][\pL\pN_]*`

var wholeName = regexp.MustCompile("^" + namePattern + "$")

func checkName(n spec.Node) error {
	if !wholeName.MatchString(n.Text()) {
		return n.Errorf("%q cannot be a name: use letters, digits and _, and begin with a letter", n.Text())
	}
	return nil
}

func decimals(n int) func(float64) float64 {
	return func(float64) float64 { return math.Pow10(-n) }
}

// digits is the resolution of a format that carries n significant digits.
func digits(n int) func(float64) float64 {
	return func(x float64) float64 {
		if x == 0 {
			return 0
		}
		return math.Pow10(int(math.Floor(math.Log10(math.Abs(x)))) + 1 - n)
	}
}

// coarser is the resolution of a value that must fit two formats. a may be nil.
func coarser(a, b func(float64) float64) func(float64) float64 {
	if a == nil {
		return b
	}
	return func(x float64) float64 { return max(a(x), b(x)) }
}
