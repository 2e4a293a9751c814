package scoring

import (
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// step is a target and the time from which it holds.
type step struct {
	since time.Time
	ms    int64
}

// site is what the test knows of one domain.
type site struct {
	zone            *time.Location
	errorsFrustrate bool
	names           map[uuid.UUID]string
	targets         map[uuid.UUID][]step
}

func (s site) name(operation uuid.UUID) string {
	if name, known := s.names[operation]; known {
		return name
	}
	return operation.String()
}

func (s site) target(m measurement, historical bool) int64 {
	target := int64(1000)
	for i, step := range s.targets[m.operation] {
		if i == 0 || !historical || !step.since.After(m.start) {
			target = step.ms
		}
	}
	return target
}

// figures computes, with none of the product's code, what a report should say of live measurements.
func figures(sites map[string]site, measurements []measurement, historical bool) object {
	var satisfied, tolerating, failed int64
	var durations []int64
	for _, m := range measurements {
		durations = append(durations, m.ms)
		switch target := sites[m.domain].target(m, historical); {
		case m.failed && sites[m.domain].errorsFrustrate:
		case m.ms <= target:
			satisfied++
		case m.ms <= 4*target:
			tolerating++
		}
		if m.failed {
			failed++
		}
	}
	slices.Sort(durations)
	n := int64(len(durations))
	rank := func(percent int64) float64 { return float64(durations[(n*percent+99)/100-1]) / 1000 }
	// FloatString rounds halves away from zero.
	score, _ := strconv.ParseFloat(big.NewRat(2*satisfied+tolerating, 2*n).FloatString(3), 64)
	return object{
		"count": float64(n), "satisfied": float64(satisfied), "tolerating": float64(tolerating),
		"frustrated": float64(n - satisfied - tolerating), "errors": float64(failed),
		"apdex": score, "harm": float64(n-satisfied) - float64(tolerating)/2, "small_sample": n < 100,
		"p50_seconds": rank(50), "p95_seconds": rank(95), "p99_seconds": rank(99), "max_seconds": rank(100),
	}
}

// field returns what a report says of a measurement's group in the given column.
func field(sites map[string]site, m measurement, column string) string {
	local := m.start.In(sites[m.domain].zone)
	past := time.Duration(local.Second())*time.Second + time.Duration(local.Nanosecond())
	switch column {
	case "domain":
		return m.domain
	case "operation":
		return sites[m.domain].name(m.operation)
	case "user":
		return m.user
	case "client":
		return m.client
	case "version":
		return m.version
	case "day":
		return local.Format(time.DateOnly)
	case "hour":
		return local.Add(-past - time.Duration(local.Minute())*time.Minute).Format(time.RFC3339)
	default:
		return local.Add(-past - time.Duration(local.Minute()%5)*time.Minute).Format(time.RFC3339)
	}
}

func groupBy(measurements []measurement, key func(measurement) string) map[string][]measurement {
	groups := map[string][]measurement{}
	for _, m := range measurements {
		groups[key(m)] = append(groups[key(m)], m)
	}
	return groups
}

func where(measurements []measurement, keep func(measurement) bool) []measurement {
	return slices.DeleteFunc(slices.Clone(measurements), func(m measurement) bool { return !keep(m) })
}
