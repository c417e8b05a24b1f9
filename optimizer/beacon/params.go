package beacon

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"labagent/optimizer"
	"labagent/spec"
)

// The keys of Beacon's own parameters.
const (
	keyInner       = "p_bayesian"
	keyAI          = "p_ai"
	keyModel       = "ai_model"
	keyRetries     = "ai_retries"
	keyHistory     = "ai_history_size"
	keyContext     = "ai_additional_context"
	keyExtraValues = "ai_additional_parameters"
	keySettings    = "ai_model_settings"
	keyTimeout     = "ai_timeout"
)

func ownParams() optimizer.Schema {
	return optimizer.Schema{
		{Key: keyInner, Type: optimizer.Number, Default: 1, Runtime: true, Min: new(0.0), Max: new(1.0), Step: 0.05,
			Label: "Optimizer share", Description: "The chance that the optimizer, whatever its type, chooses a sample. Sets p_ai to the rest."},
		{Key: keyAI, Type: optimizer.Number, Default: 0, Runtime: true, Min: new(0.0), Max: new(1.0), Step: 0.05,
			Label: "AI share", Description: "The chance that the language model chooses a sample. Sets p_bayesian to the rest."},
		{Key: keyModel, Type: optimizer.Text, Check: checkModel,
			Label: "AI model", Description: "provider:name, where the provider is openai, anthropic, google or ollama."},
		{Key: keyRetries, Type: optimizer.Number, Default: 3, Min: new(0.0), Max: new(20.0), Step: 1,
			Label: "AI retries", Description: "How often a faulty answer goes back to the model before the optimizer takes over."},
		{Key: keyHistory, Type: optimizer.Number, Default: 50, Runtime: true, Min: new(0.0), Max: new(10000.0), Step: 1,
			Label: "AI history size", Description: "How many recent runs the model is shown."},
		{Key: keyContext, Type: optimizer.Text, Default: "", Runtime: true,
			Label: "AI context", Description: "Background for the model, in your own words."},
		{Key: keyExtraValues, Type: optimizer.JSON, Default: []string{}, Check: optimizer.IsList,
			Label: "AI extra values", Description: "Task values, such as mult_2.product, shown to the model and not optimised."},
		{Key: keySettings, Type: optimizer.JSON, Default: map[string]any{}, Check: checkSettings,
			Label: "AI model settings", Description: "Sampling settings for the model, such as temperature."},
		{Key: keyTimeout, Type: optimizer.Text, Default: "2m", Check: optimizer.IsDuration,
			Label: "AI timeout", Description: "How long one sample may wait for the model, retries included."},
	}
}

// Schema returns the type's parameters followed by Beacon's.
func Schema(t optimizer.Type) (optimizer.Schema, error) {
	own := ownParams()
	for _, p := range t.Params {
		if _, err := own.Find(p.Key); err == nil {
			return nil, fmt.Errorf("optimizer %q: the parameter name %q clashes with one of Beacon's", t.Name, p.Key)
		}
	}
	if err := t.Params.Validate(); err != nil {
		return nil, fmt.Errorf("optimizer %q: %w", t.Name, err)
	}
	return slices.Concat(t.Params, own), nil
}

// Decode reads a bench file's optimizer map, without its type.
func Decode(t optimizer.Type, options spec.Node) (optimizer.Params, error) {
	schema, err := Schema(t)
	if err != nil {
		return nil, options.Errorf("%v", err)
	}
	params, err := schema.Decode(options)
	if err != nil {
		return params, err
	}
	inner, ai := options.Get(keyInner), options.Get(keyAI)
	if err := balance(params, inner.Exists(), ai.Exists()); err != nil {
		if ai.Exists() {
			return params, ai.Errorf("%v", err)
		}
		return params, inner.Errorf("%v", err)
	}
	return params, nil
}

// Override returns current with a submission's changes made, or their faults.
func Override(t optimizer.Type, current, changes optimizer.Params) (optimizer.Params, error) {
	changes = maps.Clone(changes)
	// EOS's form offers these for every optimizer, and sends null for a field that was emptied.
	for _, key := range []string{"num_initial_samples", "initial_sampling_method"} {
		if _, err := t.Params.Find(key); err != nil {
			delete(changes, key)
		}
	}
	for _, key := range []string{keyModel, keyContext, keyExtraValues, keySettings} {
		if value, named := changes[key]; named && (value == nil || value == "") {
			changes[key] = ownParams().Defaults()[key]
		}
	}
	return apply(t, current, WithoutNulls(t, changes, false), false)
}

// WithoutNulls returns changes without the nulls that only say "as it is". For a
// parameter that may be unset, and may be changed, a null unsets it.
func WithoutNulls(t optimizer.Type, changes optimizer.Params, running bool) optimizer.Params {
	schema := slices.Concat(t.Params, ownParams())
	given := maps.Clone(changes)
	maps.DeleteFunc(given, func(key string, value any) bool {
		p, err := schema.Find(key)
		return value == nil && (err != nil || p.Default != nil || p.FileOnly || running && !p.Runtime)
	})
	return given
}

// Change is [Override] for a campaign under way: only runtime parameters change.
func Change(t optimizer.Type, current, changes optimizer.Params) (optimizer.Params, error) {
	return apply(t, current, changes, true)
}

func apply(t optimizer.Type, current, changes optimizer.Params, running bool) (optimizer.Params, error) {
	schema, err := Schema(t)
	if err != nil {
		return nil, err
	}
	params, err := schema.Apply(current, changes)
	faults := []error{err}
	for _, p := range schema {
		switch _, changed := changes[p.Key]; {
		case changed && p.FileOnly:
			faults = append(faults, fmt.Errorf("%s can only be set in the bench file", p.Key))
		case changed && running && !p.Runtime:
			faults = append(faults, fmt.Errorf("%s cannot change once the campaign has begun", p.Key))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	if err := balance(params, changes.Has(keyInner), changes.Has(keyAI)); err != nil {
		return nil, err
	}
	return params, nil
}

// balance makes the two probabilities sum to 1, by setting the one not given.
func balance(params optimizer.Params, innerGiven, aiGiven bool) error {
	inner, ai := params.Float(keyInner), params.Float(keyAI)
	rest := func(p float64) float64 { return math.Round((1-p)*1e12) / 1e12 } // 0.3, not 0.30000000000000004
	switch {
	case innerGiven && aiGiven && math.Abs(inner+ai-1) > 1e-9:
		return fmt.Errorf("%s (%v) and %s (%v) must sum to 1; give one, and the other follows", keyInner, inner, keyAI, ai)
	case aiGiven:
		params[keyInner] = rest(ai)
	case innerGiven:
		params[keyAI] = rest(inner)
	}
	if params.Float(keyAI) > 0 && !params.Has(keyModel) {
		return fmt.Errorf("%s is %v, but no %s is set, in the bench file or in optimizer_overrides", keyAI, params[keyAI], keyModel)
	}
	return nil
}

// innerParams returns the parameters that the type declared.
func innerParams(t optimizer.Type, params optimizer.Params) optimizer.Params {
	inner := t.Params.Defaults()
	maps.Copy(inner, params)
	for _, p := range ownParams() {
		delete(inner, p.Key)
	}
	return inner
}
