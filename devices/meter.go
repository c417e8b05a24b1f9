package devices

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var sourceMeter = regexp.MustCompile(`(?i)KEITHLEY[^,]*,[^,]*\b(24\d\d|6430)`)

// meterReading picks a result from a meter's list of values. Most meters put
// the reading first. A SourceMeter gives volts, amps, ohms, time and status,
// whatever was asked, less any that it has been told to leave out.
func meterReading(who, result, reply string) (string, error) {
	values := strings.Split(strings.TrimRight(reply, ", "), ",")
	place := slices.Index([]string{"volts", "amps", "ohms"}, result)
	known, whole := sourceMeter.MatchString(who), len(values) == 5
	switch {
	case len(values) == 1, !known && (!whole || place <= 0):
		return values[0], nil
	case known && whole && place >= 0:
		return values[place], nil
	case place < 0:
		return "", fmt.Errorf("the reading could be %s or %s, since a SourceMeter gives both volts and amps: use the action volts, amps or ohms", values[0], values[1])
	}
	return "", fmt.Errorf("%s could be %s or %s: a SourceMeter lists volts, amps and ohms, and other meters put the reading first. Have it send one value",
		result, values[0], values[min(max(place, 1), len(values)-1)])
}
