package rawjson

import (
	"encoding/json"
	"testing"
)

// BenchmarkRow shows what the scanner gains over the standard library on a row of the register.
func BenchmarkRow(b *testing.B) {
	row := []byte(`{"_Fld29772RRef":"pqy0LplklOkR71NA+RmpnQ==","_Fld29773":"63860127806052","_Fld29774":"1","_Fld29775":64883736000000,"_Fld29776":"0.054",` +
		`"_Fld29777":"1.000","_Fld29778":"{\"КонфВер\":\"1.0.0.1\",\"Платф\":\"8.3.24.1624\"}","_Fld29779":64883737406000,"_Fld29781":"Администратор","_Fld29783":"AA=="}`)
	b.Run("scanner", func(b *testing.B) {
		var fields Fields
		for b.Loop() {
			for fields.Reset(row); fields.Next(); {
			}
		}
	})
	b.Run("encoding/json", func(b *testing.B) {
		fields := map[string]json.RawMessage{}
		for b.Loop() {
			if err := json.Unmarshal(row, &fields); err != nil {
				b.Fatal(err)
			}
		}
	})
}
