package debezium

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/big"
	"strconv"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// maxScale is PostgreSQL's limit for a declared scale, and far above SQL Server's.
const maxScale = 1000

// AppendDecimal appends the plain text of a decimal in Debezium's `precise` mode: base64 of the
// unscaled two's complement value, or an object that holds that and its own scale.
func AppendDecimal(dst []byte, value rawjson.Value, scale int) ([]byte, error) {
	var (
		small   [24]byte
		escapes []byte
	)
	raw, err := base64.StdEncoding.AppendDecode(small[:0], value.Text(&escapes))
	if value.Kind() == rawjson.Object {
		var variable struct {
			Scale int    `json:"scale"`
			Value []byte `json:"value"`
		}
		err = json.Unmarshal(value, &variable)
		raw, scale = variable.Value, variable.Scale
	}
	if err != nil || len(raw) == 0 || len(raw) > maxScale || scale < -maxScale || scale > maxScale {
		return nil, fmt.Errorf("%s is not a base64 decimal", value.Excerpt())
	}

	var buf [24]byte
	digits := appendTwosComplement(buf[:0], raw)
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	if scale <= 0 {
		return appendZeros(append(dst, digits...), -scale), nil
	}
	whole := max(len(digits)-scale, 0)
	dst = append(dst, digits[:whole]...)
	if whole == 0 {
		dst = append(dst, '0')
	}
	return append(appendZeros(append(dst, '.'), scale-len(digits)), digits[whole:]...), nil
}

func appendTwosComplement(dst, raw []byte) []byte {
	if len(raw) <= 8 {
		n := int64(int8(raw[0]))
		for _, b := range raw[1:] {
			n = n<<8 | int64(b)
		}
		return strconv.AppendInt(dst, n, 10)
	}
	n := new(big.Int).SetBytes(raw)
	if raw[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
	}
	return append(dst, n.String()...)
}

func appendZeros(dst []byte, n int) []byte {
	for range n {
		dst = append(dst, '0')
	}
	return dst
}
