package apdex

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/apdex-stream/apdex-stream/internal/store/schema"
)

var viewDefinition = schema.Definition(schema.Apdex, "apdex")

// View returns the apdex view with q's arguments, for a FROM clause. It is the view's own text, since ClickHouse
// analyses a view that is called by name twice, and that takes longer than scoring a year.
func (q Query) View() string {
	var shifts, trial []string
	for _, shift := range q.Schedule.Shifts() {
		shifts = append(shifts, fmt.Sprintf("%d-%d", shift.From, shift.To))
	}
	if q.TrialTarget != 0 {
		trial = []string{strconv.FormatInt(q.TrialTarget.Milliseconds(), 10)}
	}
	filter := fmt.Sprintf("map('domain', %s, 'operation', %s, 'user', %s, 'client', %s, 'config_version', %s, 'minutes_of_week', %s, 'trial_target_ms', %s, 'exclude', %s)",
		listLiteral(q.Domains), listLiteral(q.Operations), listLiteral(q.Users), listLiteral(q.Clients), listLiteral(q.Versions),
		listLiteral(shifts), listLiteral(trial), listLiteral(q.Exclude()))
	targets := "'current'"
	if q.Historical {
		targets = "'historical'"
	}
	return "(" + strings.NewReplacer(
		"{since:DateTime64(3, 'UTC')}", timeLiteral(q.From),
		"{until:DateTime64(3, 'UTC')}", timeLiteral(q.To),
		"{group_by:Array(String)}", "CAST("+listLiteral(q.By)+", 'Array(String)')",
		"{filter:Map(String, Array(String))}", "CAST("+filter+", 'Map(String, Array(String))')",
		"{targets:String}", targets,
	).Replace(viewDefinition) + ")"
}
