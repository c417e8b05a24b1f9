package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"labagent/internal/api"
	"labagent/optimizer"
)

func (p *program) paramsCommand() *cobra.Command {
	return newCommand("params CAMPAIGN [key=value...]", "Show or change the optimizer's runtime parameters", 1, -1, func(ctx context.Context, args []string) error {
		pairs, err := parsePairs(args[1:])
		if err != nil {
			return err
		}
		info, err := p.optimizerInfo(ctx, args[0])
		if err == nil && len(pairs) > 0 {
			if err = p.request(ctx, http.MethodPut, campaignPath(args[0])+"/optimizer/params", parseParams(pairs, info.Schema), &api.Message{}); err == nil {
				info, err = p.optimizerInfo(ctx, args[0])
			}
		}
		if err != nil {
			return err
		}
		var lines []string
		for _, param := range info.Schema {
			if value, err := json.Marshal(info.Runtime[param.Key]); err == nil && param.Runtime {
				lines = append(lines, fmt.Sprintf("%s\t%s\t%s", param.Key, value, param.Label))
			}
		}
		return p.print(info.Runtime, "%s", aligned(lines...))
	})
}

// parseParams reads each value as its parameter's type. What does not fit stays text, for the agent to refuse by name.
func parseParams(pairs map[string]string, schema optimizer.Schema) optimizer.Params {
	params := optimizer.Params{}
	for key, text := range pairs {
		isText := slices.ContainsFunc(schema, func(p optimizer.Param) bool {
			return p.Key == key && (p.Type == optimizer.Text || p.Type == optimizer.Select)
		})
		var value any
		if isText || json.Unmarshal([]byte(text), &value) != nil {
			value = text
		}
		params[key] = value
	}
	return params
}
