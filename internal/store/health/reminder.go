package health

import (
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/store/clickhouse"
)

// Reminder is an edit of a pipeline file that takes full effect only after a command.
type Reminder struct {
	// Domain is the pipeline's name where it has no domain.
	Domain string `ch:"domain"`
	Kind   string `ch:"kind"`
	// Text names the command. It is empty once nothing waits.
	Text string `ch:"text"`
}

// Remind stores a reminder in place of the domain's last of that kind, if the two differ.
func Remind(ctx context.Context, db *clickhouse.DB, r Reminder) error {
	var last string
	err := db.QueryRow(ctx, "SELECT argMax(text, updated_at) FROM reminders WHERE domain = ? AND kind = ?", r.Domain, r.Kind).Scan(&last)
	if err == nil && last != r.Text {
		err = db.Exec(ctx, "INSERT INTO reminders (domain, kind, text) SELECT ?, ?, ?", r.Domain, r.Kind, r.Text)
	}
	if err != nil {
		return fmt.Errorf("store a reminder for %s: %w", r.Domain, err)
	}
	return nil
}

// Reminders returns all that wait.
func Reminders(ctx context.Context, db *clickhouse.DB) (all []Reminder, err error) {
	err = db.Select(ctx, &all, "SELECT domain, kind, text FROM reminders FINAL WHERE text != '' ORDER BY domain, kind")
	if err != nil && clickhouse.Code(err) != clickhouse.CodeUnknownTable {
		return nil, fmt.Errorf("read reminders: %w", err)
	}
	return all, nil
}
