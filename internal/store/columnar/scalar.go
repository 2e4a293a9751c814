package columnar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

func parseBool(dst, text []byte) ([]byte, error) {
	switch string(text) {
	case "true", "1":
		return append(dst, 1), nil
	case "false", "0":
		return append(dst, 0), nil
	}
	return nil, errors.New("is not true, false, 1 or 0")
}

func parseUUID(dst, text []byte) ([]byte, error) {
	id, err := uuid.ParseBytes(text)
	if err != nil {
		return nil, errors.New("is not a UUID")
	}
	dst = binary.LittleEndian.AppendUint64(dst, binary.BigEndian.Uint64(id[:8]))
	return binary.LittleEndian.AppendUint64(dst, binary.BigEndian.Uint64(id[8:])), nil
}

func parseIPv4(dst, text []byte) ([]byte, error) {
	address, err := netip.ParseAddr(string(text))
	if err != nil || !address.Is4() {
		return nil, errors.New("is not an IPv4 address")
	}
	return binary.LittleEndian.AppendUint32(dst, binary.BigEndian.Uint32(address.AsSlice())), nil
}

func parseIPv6(dst, text []byte) ([]byte, error) {
	address, err := netip.ParseAddr(string(text))
	if err != nil || address.Zone() != "" {
		return nil, errors.New("is not an IP address")
	}
	raw := address.As16()
	return append(dst, raw[:]...), nil
}

func fixedStringParser(width int) parser {
	return func(dst, text []byte) ([]byte, error) {
		if len(text) > width {
			return nil, fmt.Errorf("is %d bytes long", len(text))
		}
		return append(append(dst, text...), make([]byte, width-len(text))...), nil
	}
}

// enumType takes a member's name, or its number where no member has that name.
func enumType(declared, name string, members []string) (Type, error) {
	width := 1
	if name == "Enum16" {
		width = 2
	}
	var first []byte
	values := map[string][]byte{}
	for _, member := range members {
		at := strings.LastIndex(member, " = ")
		number := member[at+len(" = "):]
		n, err := strconv.ParseInt(number, 10, 16)
		if at < 0 || err != nil {
			return Type{}, fmt.Errorf("the type %s has a member with no number", declared)
		}
		raw := appendInt(nil, n, width)
		if first == nil {
			first = raw
		}
		if values[number] == nil {
			values[number] = raw
		}
		values[Unquote(member[:at])] = raw
	}
	parse := func(dst, text []byte) ([]byte, error) {
		raw, ok := values[string(text)]
		if !ok {
			return nil, errors.New("is not one of the type's members")
		}
		return append(dst, raw...), nil
	}
	return fixedType(declared, first, parse), nil
}
