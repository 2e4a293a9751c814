package cdc

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/apdex-stream/apdex-stream/internal/change"
	"github.com/apdex-stream/apdex-stream/internal/source/feed"
	"github.com/apdex-stream/apdex-stream/internal/source/mssql"
)

var (
	// ErrOtherDatabase is a database that the checkpoint does not belong to, such as a test copy.
	ErrOtherDatabase = errors.New("this is not the database that the stored rows came from")
	// ErrRestored is the checkpoint's database, gone back in time.
	ErrRestored = errors.New("the database has been restored from a backup")
)

const acceptAdvice = "`apdex-stream accept-restore` with this pipeline's file: that takes a new snapshot, and removes the stored rows which the database does not have"

// Recognize checks that a database is the one whose progress was saved, with the same past.
// Comparing LSNs is not enough, since after a restore they grow past the checkpoint again.
func Recognize(ctx context.Context, q mssql.Querier, now mssql.Database, saved Progress) error {
	known := saved.Database
	if saved.Foreign {
		return feed.Fatalf("%w: ClickHouse holds rows that no checkpoint accounts for, as after reading Kafka or a file. If they came from %s, run %s. "+
			"If not, give this pipeline a domain or a table of its own", ErrOtherDatabase, now.Name, acceptAdvice)
	}
	if len(saved.Tables) == 0 || known.Name == "" {
		return nil
	}
	differs := func(a, b string) bool { return a != "" && b != "" && a != b }
	sameGroup := known.Group != "" && known.Group == now.Group
	switch {
	case !sameGroup && (differs(known.GUID, now.GUID) || !strings.EqualFold(known.Name, now.Name)):
		return feed.Fatalf("%w: that is %s (%s), and this is %s (%s). If this is a copy, correct the connection string, or give the copy a ClickHouse "+
			"database of its own. If it has replaced the original, run %s", ErrOtherDatabase, known.Name, known.GUID, now.Name, now.GUID, acceptAdvice)
	case differs(known.Fork, now.Fork):
		return restored(fmt.Sprintf("its recovery fork was %s and is now %s", known.Fork, now.Fork))
	case !now.CDCEnabled || saved.Anchor.LSN.IsZero():
		return nil
	}

	// Rolling back a virtual machine or a disk changes no GUID, but it loses the last transaction seen.
	anchor := saved.Anchor
	found, err := mssql.EntryFrom(ctx, q, anchor.LSN)
	if err != nil || found.LSN == anchor.LSN && found.Time.Equal(anchor.Time) {
		return err
	}
	// Read second, so that a clean-up in between cannot pass for a restore.
	oldest, err := mssql.EntryFrom(ctx, q, change.LSN{})
	switch {
	case err != nil, oldest.LSN.IsZero(), oldest.LSN.Compare(anchor.LSN) > 0:
		return err
	case found.LSN.IsZero() && sameGroup:
		return fmt.Errorf("this replica has not yet caught up with %s", anchor.LSN)
	}
	return restored(fmt.Sprintf("it no longer has the transaction %s of %s", anchor.LSN, anchor.Time.Format(time.DateTime)))
}

func restored(evidence string) error {
	return feed.Fatalf("%w: %s. ClickHouse is left as it was, and may hold history that the backup lacks. To go on, run %s", ErrRestored, evidence, acceptAdvice)
}

// AcceptRestore makes a checkpoint belong to the database as it is now. The epoch rises, so that
// all that is read from now on outranks all that is stored, whatever the LSNs.
func AcceptRestore(state *State, now mssql.Identity, allowEmpty bool) error {
	if state.Epoch == math.MaxUint16 {
		return errors.New("the checkpoint has used up its epochs: use a new ClickHouse database")
	}
	tables := Tables{}
	for name, table := range state.Tables {
		tables[name] = Table{HadRows: table.HadRows, Resync: true, AllowEmpty: allowEmpty}
	}
	*state = State{Target: state.Target, Progress: Progress{Database: now, Epoch: state.Epoch + 1, Run: state.Run, Tables: tables}}
	return nil
}

// RequestResync asks for a new snapshot of the tables, and the removal of the rows that it does not see.
func RequestResync(state *State, tables []mssql.Name, allowEmpty bool) {
	for _, name := range tables {
		table := state.Tables[feed.TableKey(name)]
		table.Resync, table.AllowEmpty, table.Held = true, allowEmpty, false
		state.Tables = state.Tables.With(feed.TableKey(name), table)
	}
}
