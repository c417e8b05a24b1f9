package api

import (
	"labagent/hal"
	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/spec"
)

// Menu is all that can be asked for by hand.
type Menu struct {
	Routines []Offer `json:"routines"`
	Actions  []Offer `json:"actions"`
}

// Offer is a routine or an action.
type Offer struct {
	Name        string            `json:"name" doc:"The routine, or DEVICE.ACTION."`
	Description string            `json:"description,omitempty"`
	Parameters  []OfferParameter  `json:"parameters"`
	Units       map[string]string `json:"units,omitempty" doc:"Of an action's results."`
	Devices     []string          `json:"devices"`
	Reading     bool              `json:"reading" doc:"It changes nothing on any device, so it needs no turn on the bench."`
	NotByHand   string            `json:"not_by_hand,omitempty" doc:"Why only a protocol can call it."`
}

// OfferParameter is a value that a routine or an action takes.
type OfferParameter struct {
	Name    string      `json:"name"`
	Doc     string      `json:"doc,omitempty"`
	Unit    string      `json:"unit,omitempty"`
	Text    bool        `json:"text,omitempty"`
	Integer bool        `json:"integer,omitempty"`
	Min     *float64    `json:"min,omitempty"`
	Max     *float64    `json:"max,omitempty"`
	Default *spec.Value `json:"default,omitempty" doc:"Absent if a value must be given."`
	Values  []string    `json:"values,omitempty" doc:"All that it may be."`
}

// MenuOf lists a bench's routines and actions.
func MenuOf(b *config.Bench) Menu {
	m := Menu{Routines: []Offer{}, Actions: []Offer{}}
	for _, r := range b.Routines {
		m.Routines = append(m.Routines, offerOf(r))
	}
	for _, d := range b.Devices {
		for _, action := range d.Actions() {
			o := offerOf(procedure.OfAction(d.Named, action))
			o.Units = unitsOf(action.Results)
			m.Actions = append(m.Actions, o)
		}
	}
	return m
}

func offerOf(r *procedure.Routine) Offer {
	o := Offer{
		Name: r.Name, Description: r.Description, Parameters: []OfferParameter{}, Devices: []string{},
		Reading: len(procedure.Devices(r.Tasks, (*procedure.Call).Acts)) == 0,
	}
	for _, p := range r.Parameters {
		o.Parameters = append(o.Parameters, OfferParameter{p.Name, p.Doc, p.Unit, p.Text, p.Integer, p.Min, p.Max, p.Default, r.Choices[p.Name]})
	}
	for _, d := range procedure.Devices(r.Tasks, nil) {
		o.Devices = append(o.Devices, d.Name)
	}
	if procedure.First[*procedure.Manual](r.Tasks...) != nil {
		_, why := config.NewJob(r, nil)
		o.NotByHand = why.Error()
	}
	return o
}

func unitsOf(results []hal.Result) map[string]string {
	units := map[string]string{}
	for _, r := range results {
		if r.Unit != "" {
			units[r.Name] = r.Unit
		}
	}
	return units
}
