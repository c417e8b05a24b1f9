package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
)

// useOwnErrors has huma give its errors the form that all others have. The hook is a global of the library's.
var useOwnErrors = sync.OnceFunc(func() {
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		var details []string
		for _, cause := range causes {
			if detail, ok := errors.AsType[*huma.ErrorDetail](cause); ok {
				details = append(details, describeFieldError(detail))
			} else if cause != nil {
				details = append(details, cause.Error())
			}
		}
		if len(details) > 0 {
			message = strings.Join(details[:min(len(details), 20)], "\n")
		}
		if status == http.StatusUnprocessableEntity {
			status = http.StatusBadRequest
		}
		return &Error{status, message}
	}
})

var goTypes = regexp.MustCompile(`json: cannot unmarshal (.+) into Go (?:struct field (?:\S*\.)?(\w+ )|value )of type (\S+)`)

// withoutGoTypes takes the names of Go's types out of the JSON decoder's error.
func withoutGoTypes(message string) string {
	m := goTypes.FindStringSubmatch(message)
	switch {
	case m == nil:
		return message
	case strings.Contains(m[3], "int"):
		return fmt.Sprintf("%stakes a whole number in plain digits, not the %s", m[2], m[1])
	}
	return fmt.Sprintf("%scannot be a JSON %s", cmp.Or(m[2], "it "), m[1])
}

var (
	requestPart = regexp.MustCompile(`^(body|query|path)(\.|$)`)
	schemaWords = strings.NewReplacer(
		"expected number >=", "must be at least", "expected number <=", "must be at most",
		"expected length <=", "must have a length of at most", "expected value to be one of", "must be one of",
		"expected value to match at least one schema but matched none", "must be a number or text",
		"expected number", "must be a number", "expected integer", "must be a whole number", "invalid integer", "must be a whole number",
		"expected string", "must be text", "expected boolean", "must be true or false", "invalid boolean", "must be true or false",
		"expected array", "must be a list", "expected object", "must be a JSON object",
		"expected required property ", "", " to be present", " is missing", "unexpected property", "there is no such field",
	)
)

// describeFieldError says what the library found wrong with a field, and names the field as its sender did.
func describeFieldError(detail *huma.ErrorDetail) string {
	text := schemaWords.Replace(withoutGoTypes(detail.Message))
	return cmp.Or(requestPart.ReplaceAllString(detail.Location, ""), "the request") + ": " + text
}
