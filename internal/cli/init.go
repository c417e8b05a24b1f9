package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"labagent/configs"
	"labagent/internal/bofire"
	"labagent/spec"
)

const defaultExample = "multiplication"

func exampleNames() []string {
	names, _ := fs.Glob(configs.Examples, "*.yaml") // the pattern is sound
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".yaml")
	}
	return names
}

func example(name string) ([]byte, error) {
	text, err := configs.Examples.ReadFile(name + ".yaml")
	if err != nil {
		return nil, usage("%s", spec.Unknown("example", name, exampleNames()))
	}
	return text, nil
}

func (p *program) initCommand() *cobra.Command {
	var domainFile, output string
	cmd := newCommand("init [EXAMPLE]", "Write a commented example to start from", 0, 1, func(_ context.Context, args []string) error {
		if domainFile != "" && len(args) > 0 {
			return usage("give an example or --from-bofire, not both")
		}
		name := strings.TrimSuffix(append(args, defaultExample)[0], ".yaml")
		text, err := example(name)
		if domainFile != "" {
			name = "bench"
			text, err = p.fromBoFire(domainFile)
		}
		if err != nil {
			return err
		}
		if output == "-" {
			_, err = p.stdout.Write(text)
			return err
		}
		path := cmp.Or(output, name+".yaml")
		if err := create(path, text); err != nil {
			return err
		}
		next := fmt.Sprintf("labagent run %s --sim", path)
		if domainFile != "" {
			next = fmt.Sprintf("labagent suggest %s -n 4", path)
		}
		return p.print(map[string]string{"file": path}, "Wrote %s. Next: %s", path, next)
	})
	cmd.Long = "Write a commented example to start from, as EXAMPLE.yaml.\n\nExamples: " + strings.Join(exampleNames(), ", ")
	cmd.ValidArgs = exampleNames()
	cmd.Flags().StringVar(&domainFile, "from-bofire", "", "turn the BoFire domain in this JSON `FILE` into bench.yaml")
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write, or - for standard output")
	return cmd
}

func (p *program) fromBoFire(path string) ([]byte, error) {
	domain, err := readInput(path)
	if err != nil {
		return nil, err
	}
	text, notes, err := bofire.Convert(domain)
	if err != nil {
		return nil, usage("%s: %w", path, err)
	}
	for _, note := range notes {
		fmt.Fprintln(p.stderr, printable(path+": "+note))
	}
	return text, nil
}

// create writes a file that must be new.
func create(path string, content []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists already, and was left as it is: give another name with -o", path)
	}
	if err != nil {
		return err
	}
	_, err = f.Write(content)
	return errors.Join(err, f.Close())
}
