package change

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strings"
)

// Version orders the changes of one key. It is compared as text, and is stored: its format is
// fixed. It comes from the source's position and never from a clock, so a replay gives the same one.
//
//	change:    epoch(4) commit(20) '.' command(8) seqval(20) serial(8) sign(1)
//	snapshot:  epoch(4) commit(20) 's' run(16) sign(1)
//
// The fields are lower-case hex, and sign is 1 for +1 and 0 for -1. Since 's' sorts above '.', a
// snapshot row outranks the changes of the LSN read before its scan, and loses to all later ones.
type Version string

// Lowest is the version of imported history: every change and snapshot row outranks it.
const Lowest Version = "0"

// Exported is the version of a measurement from 1C's export: that of a snapshot at the zero position. The
// export's catalog has versions below it, and all that a database gives has versions above.
const Exported Version = "000000000000000000000000s00000000000000001"

// Replaced cancels an exported measurement that 1C has since replaced. It is the next version after Exported.
const Replaced Version = "000000000000000000000000s00000000000000010"

// Position is the place of a change, or of a snapshot, in the source's log.
type Position struct {
	// Epoch rises when the source's LSNs start over.
	Epoch  uint16
	Commit LSN

	// Command, Seq and Serial are the place in the transaction.
	Command uint32
	Seq     LSN
	Serial  uint32

	// Snapshot marks a row read from the table after Commit was read. Run rises with each scan.
	Snapshot bool
	Run      uint64
}

// Version returns the version of the row with the given sign at p.
func (p Position) Version(sign int) Version {
	var (
		buf [62]byte
		n   [8]byte
	)
	v := hex.AppendEncode(buf[:0], binary.BigEndian.AppendUint16(n[:0], p.Epoch))
	v = hex.AppendEncode(v, p.Commit[:])
	if p.Snapshot {
		v = hex.AppendEncode(append(v, 's'), binary.BigEndian.AppendUint64(n[:0], p.Run))
	} else {
		v = hex.AppendEncode(append(v, '.'), binary.BigEndian.AppendUint32(n[:0], p.Command))
		v = hex.AppendEncode(v, p.Seq[:])
		v = hex.AppendEncode(v, binary.BigEndian.AppendUint32(n[:0], p.Serial))
	}
	if sign > 0 {
		return Version(append(v, '1'))
	}
	return Version(append(v, '0'))
}

// Commit returns the epoch and the commit LSN that v was made from.
func (v Version) Commit() (uint16, LSN, error) {
	raw, err := hex.DecodeString(string(v[:min(len(v), 24)]))
	if err != nil || len(raw) != 12 {
		return 0, LSN{}, fmt.Errorf("version %q holds no position", string(v))
	}
	return binary.BigEndian.Uint16(raw), LSN(raw[2:]), nil
}

// FromSnapshot reports whether v is that of a row that was read from the table, not from its log.
func (v Version) FromSnapshot() bool { return len(v) > 24 && v[24] == 's' }

// FromPostgreSQL reports whether v is that of a change with no place in its transaction, as PostgreSQL's are.
func (v Version) FromPostgreSQL() bool {
	return len(v) == 62 && strings.Trim(string(v[25:61]), "0") == ""
}

// Compare orders two versions.
func (v Version) Compare(other Version) int { return strings.Compare(string(v), string(other)) }
