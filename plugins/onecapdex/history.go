package onecapdex

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"github.com/apdex-stream/apdex-stream/internal/host"
	"github.com/apdex-stream/apdex-stream/internal/when"
)

const (
	fieldKeepHistory     = "keep_history"
	fieldOlderThan       = "older_than"
	fieldRetention       = "retention"
	fieldSourceRetention = "source_retention"

	day                    = 24 * time.Hour
	defaultOlderThan       = 30 * day
	defaultSourceRetention = 100 * day
)

func keepHistoryField() *service.ConfigField {
	return service.NewAnyField(fieldKeepHistory).
		Description("Measurements stay after 1C's nightly clean-up deletes them. `false` makes ClickHouse a mirror of 1C. " +
			"A mapping sets any of three ages, each written as `45d`, `36mo` or `3y`. " +
			"`older_than` (30d): the delete of a measurement recorded longer ago, by the source's clock, is taken for the clean-up and not applied. " +
			"`source_retention` (100d): how long 1C keeps measurements, which `older_than` must be below. " +
			"`retention` (for ever): the age at which ClickHouse removes them. A shorter one than before waits for `apdex-stream expire`.").
		Example(map[string]any{fieldRetention: "3y"}).
		Example(false).
		Default(true)
}

// readHistory reads keep_history. olderThan is zero for a mirror.
func readHistory(f host.Fields) (olderThan, retention time.Duration) {
	value, _ := f.FieldAny(fieldKeepHistory)
	var section map[string]any
	switch v := value.(type) {
	case nil:
	case map[string]any:
		section = v
	default:
		on, known := switches[strings.ToLower(fmt.Sprint(v))]
		f.Require(known, "keep_history is %v: write false for a mirror of 1C, or a mapping such as {retention: 3y}", v)
		if !on {
			return 0, 0
		}
	}
	ages := map[string]time.Duration{}
	for _, name := range slices.Sorted(maps.Keys(section)) {
		f.Require(name == fieldOlderThan || name == fieldRetention || name == fieldSourceRetention,
			"keep_history has no field %s: it has older_than, source_retention and retention", name)
		ages[name] = readAge(f, name, section[name])
	}
	source := cmp.Or(ages[fieldSourceRetention], defaultSourceRetention)
	olderThan, retention = cmp.Or(ages[fieldOlderThan], min(defaultOlderThan, source/2)), ages[fieldRetention]
	f.Require(olderThan <= source, "keep_history.older_than is %v, and would keep nothing: 1C deletes measurements at %d days. "+
		"Lower it, or if your 1C keeps them longer, say so with keep_history.source_retention", section[fieldOlderThan], source/day)
	f.Require(retention == 0 || retention > olderThan, "keep_history.retention must be longer than older_than, which is %.0f days", olderThan.Hours()/24)
	return olderThan, retention
}

// switches are the ways to write a boolean, which a variable gives as text.
var switches = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

// age reads one of keep_history's. An empty one is zero.
func readAge(f host.Fields, name string, value any) time.Duration {
	if value == nil || value == "" {
		return 0
	}
	text := fmt.Sprint(value)
	age, err := when.Duration(text)
	least := day
	if name == fieldOlderThan {
		least = time.Hour
	}
	inMinutes := strings.HasSuffix(text, "m") && !strings.Contains(text, "h") || strings.HasSuffix(text, "м") && !strings.Contains(text, "ч")
	switch {
	case err != nil:
		f.Require(false, "keep_history.%s is %q: %w", name, text, err)
	case inMinutes:
		f.Require(false, "keep_history.%s is %q, which is minutes: for months write mo, as in 36mo", name, text)
	default:
		f.Require(age >= least, "keep_history.%s is %q, which is too short to be meant: give days, months or years, as in 45d, 36mo or 3y", name, text)
	}
	return age
}
