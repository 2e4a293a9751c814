package columnar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

var (
	errNotNumber = fmt.Errorf("%w; if it is Debezium's base64, set decimal.handling.mode=string", rawjson.ErrNotNumber)
	errRounded   = errors.New("has more digits than the type keeps")
	one          = big.NewInt(1)
)

func integerParser(bits int, signed bool) parser {
	low, high := new(big.Int), new(big.Int).Lsh(one, uint(bits))
	if signed {
		low.Neg(high.Rsh(high, 1))
	}
	parse := scaledParser(bits/8, 0, low, high.Sub(high, one))
	return func(dst, text []byte) ([]byte, error) {
		switch string(text) {
		case "true":
			return appendInt(dst, 1, bits/8), nil
		case "false":
			return appendInt(dst, 0, bits/8), nil
		}
		return parse(dst, text)
	}
}

func decimalParser(precision, scale int) (width int, _ parser) {
	width = 4
	for _, most := range []int{9, 18, 38} {
		if precision > most {
			width *= 2
		}
	}
	high := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(precision)), nil)
	high.Sub(high, one)
	return width, scaledParser(width, scale, new(big.Int).Neg(high), high)
}

// scaledParser reads a whole count of 10^-scale from low to high. Only what passes 64 bits allocates.
func scaledParser(width, scale int, low, high *big.Int) parser {
	least, most := int64(math.MinInt64), int64(math.MaxInt64)
	if low.IsInt64() {
		least = low.Int64()
	}
	if high.IsInt64() {
		most = high.Int64()
	}
	return func(dst, text []byte) ([]byte, error) {
		const longest = 400
		n, err := rawjson.Scaled(text, scale)
		switch {
		case errors.Is(err, rawjson.ErrNotNumber):
			return nil, errNotNumber
		case errors.Is(err, rawjson.ErrRange) && !high.IsInt64() && len(text) < longest:
			d, err := decimal.NewFromString(string(text))
			if err != nil || d.Exponent() > longest {
				return nil, rawjson.ErrRange
			}
			return appendBig(dst, d.Shift(int32(scale)).BigInt(), width, low, high)
		case err != nil:
			return nil, err
		case n < least || n > most:
			return nil, rawjson.ErrRange
		}
		return appendInt(dst, n, width), nil
	}
}

// appendInt appends n in two's complement, lowest byte first.
func appendInt(dst []byte, n int64, width int) []byte {
	end := len(dst) + width
	for dst = binary.LittleEndian.AppendUint64(dst, uint64(n)); len(dst) < end; {
		dst = binary.LittleEndian.AppendUint64(dst, uint64(n>>63))
	}
	return dst[:end]
}

func appendBig(dst []byte, n *big.Int, width int, low, high *big.Int) ([]byte, error) {
	if n.Cmp(low) < 0 || n.Cmp(high) > 0 {
		return nil, rawjson.ErrRange
	}
	raw := n.Mod(n, new(big.Int).Lsh(one, uint(width*8))).FillBytes(make([]byte, width))
	slices.Reverse(raw)
	return append(dst, raw...), nil
}

// floatParser accepts a number if the nearest float gives back all the digits that were written.
func floatParser(bits int) parser {
	return func(dst, text []byte) ([]byte, error) {
		f, err := strconv.ParseFloat(string(text), bits)
		switch {
		case errors.Is(err, strconv.ErrRange):
			return nil, rawjson.ErrRange
		case err != nil:
			return nil, errNotNumber
		}
		if written := digitsOf(text); len(written) > 0 && !math.IsInf(f, 0) && !math.IsNaN(f) {
			prints := func(precision int) bool {
				return bytes.Equal(written, digitsOf(strconv.AppendFloat(make([]byte, 0, 32), f, 'e', precision, bits)))
			}
			if !prints(-1) && !prints(len(written)-1) {
				return nil, errRounded
			}
		}
		if bits == 32 {
			return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(f))), nil
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), nil
	}
}

// digitsOf returns a number's significant digits.
func digitsOf(text []byte) []byte {
	if e := bytes.IndexAny(text, "eE"); e >= 0 {
		text = text[:e]
	}
	return bytes.ReplaceAll(bytes.Trim(text, "+-0."), []byte("."), nil)
}
