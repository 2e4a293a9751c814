package standin_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
	"github.com/stretchr/testify/require"

	"github.com/apdex-stream/apdex-stream/tests/standin"
)

// rows returns a result as lines of text: binary values in hex, and decimals as they are.
func rows(db *sql.DB, query string, args ...any) ([]string, error) {
	result, err := db.Query(query, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = result.Close() }()
	types, err := result.ColumnTypes()
	if err != nil {
		return nil, err
	}
	var lines []string
	for result.Next() {
		cells := make([]any, len(types))
		for i := range cells {
			cells[i] = new(any)
		}
		if err := result.Scan(cells...); err != nil {
			return lines, err
		}
		var line []string
		for i, cell := range cells {
			line = append(line, show(*cell.(*any), types[i].DatabaseTypeName()))
		}
		lines = append(lines, strings.Join(line, " "))
	}
	return lines, result.Err()
}

func show(v any, typeName string) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case []byte:
		if typeName == "DECIMAL" || strings.Contains(typeName, "MONEY") {
			return string(v)
		}
		return fmt.Sprintf("%X", v)
	}
	return fmt.Sprint(v)
}

func query(t *testing.T, src *standin.Source, text string, args ...any) []string {
	t.Helper()
	lines, err := rows(src.SQL, text, args...)
	require.NoError(t, err, text)
	return lines
}

func requireNumber(t *testing.T, number int, err error) {
	t.Helper()
	var numbered mssql.Error
	require.ErrorAs(t, err, &numbered)
	require.EqualValues(t, number, numbered.Number, numbered.Message)
}

func TestEveryTypeReachesTheDriver(t *testing.T) {
	src := standin.New(t)
	for i, c := range [][3]string{
		{"bit", "1", "true"},
		{"tinyint", "255", "255"},
		{"smallint", "-32768", "-32768"},
		{"int", "-2147483648", "-2147483648"},
		{"bigint", "-9223372036854775808", "-9223372036854775808"},
		{"numeric(15,3)", "-1.2345", "-1.235"},
		{"decimal(38,10)", "9999999999999999999999999999.9999999999", "9999999999999999999999999999.9999999999"},
		{"money", "-922337203685477.5808", "-922337203685477.5808"},
		{"smallmoney", "-1.5", "-1.5000"},
		{"real", "0.5", "0.5"},
		{"float", "-1.25e300", "-1.25e+300"},
		{"char(4)", "N'яж'", "яж  "},
		{"varchar(9)", "N'я€字'", "я€?"},
		{"varchar(max)", "''", ""},
		{"nchar(3)", "N'я'", "я  "},
		{"nvarchar(9)", "N'it''s 😀'", "it's 😀"},
		{"nvarchar(max)", "REPLICATE(CAST(N'ы' AS nvarchar(max)), 9000)", strings.Repeat("ы", 9000)},
		{"text", "N'текст'", "текст"},
		{"ntext", "N'текст'", "текст"},
		{"xml", "N'<a>б</a>'", "<a>б</a>"},
		{"binary(3)", "0x01", "010000"},
		{"varbinary(max)", "0x0102", "0102"},
		{"image", "0xFF", "FF"},
		{"uniqueidentifier", "'00112233-4455-6677-8899-AABBCCDDEEFF'", "33221100554477668899AABBCCDDEEFF"},
		{"date", "'0001-01-01'", "0001-01-01T00:00:00Z"},
		{"time(3)", "'23:59:58.1236'", "0001-01-01T23:59:58.124Z"},
		{"smalldatetime", "'2024-12-16T21:02:30'", "2024-12-16T21:03:00Z"},
		{"datetime", "'1753-01-01T00:00:00.005'", "1753-01-01T00:00:00.007Z"},
		{"datetime2(0)", "'4026-01-02T03:04:05'", "4026-01-02T03:04:05Z"},
		{"datetime2", "'9999-12-31T23:59:59.9999999'", "9999-12-31T23:59:59.9999999Z"},
		{"datetimeoffset(2)", "'2024-01-01T01:00:00.25-03:30'", "2024-01-01T01:00:00.25-03:30"},
		{"sql_variant", "CAST(7 AS smallint)", "7"},
		{"sql_variant", "N'семь'", "семь"},
		{"hierarchyid", "0x58", "58"},
	} {
		src.Exec(fmt.Sprintf("CREATE TABLE t%d (id int, v %s); INSERT t%[1]d VALUES (1, %[3]s); INSERT t%[1]d VALUES (2, NULL)", i, c[0], c[1]))
		require.Equal(t, []string{c[2], "NULL"}, query(t, src, fmt.Sprintf("SELECT v FROM t%d ORDER BY id", i)), c[0])
	}
}

func TestParametersKeepTheirValues(t *testing.T) {
	at := time.Date(2024, 3, 1, 2, 3, 4, 500_000_000, time.FixedZone("", 3*3600))
	long := strings.Repeat("я", 5000)
	got := query(t, standin.New(t), "SELECT @p1, @p2, @p3, @p4, @p5, @p6, @p7, @p8, @p9, @p10",
		-5, true, 1.5, "", long, []byte{1, 2}, at, mssql.DateTime1(at), nil, int16(-2))
	require.Equal(t, []string{"-5 true 1.5  " + long + " 0102 2024-03-01T02:03:04.5+03:00 2024-03-01T02:03:04.5Z NULL -2"}, got)
}

const shop = `
	CREATE TABLE kinds (id int PRIMARY KEY, name nvarchar(20) NOT NULL);
	CREATE TABLE goods (id int PRIMARY KEY, kind int, price numeric(9,2));
	INSERT kinds VALUES (1, N'Чай'), (2, N'Кофе'), (3, N'_соль');
	INSERT goods VALUES (1, 1, 10), (2, 1, 15.5), (3, 2, 7), (4, NULL, NULL);`

func TestQueriesAreExecuted(t *testing.T) {
	src := standin.New(t)
	src.Exec(shop)
	for text, want := range map[string]string{
		"SELECT TOP (2) id FROM goods ORDER BY price DESC":                                                                   "2|1",
		"SELECT id FROM goods WHERE NOT kind = 1":                                                                            "3",
		"SELECT id FROM goods WHERE kind NOT IN (SELECT kind FROM goods WHERE id > 2)":                                       "",
		"SELECT id FROM kinds WHERE name = N'чай ' OR name LIKE N'[_]%' ORDER BY 1":                                          "1|3",
		"SELECT g.id, k.name FROM goods g LEFT JOIN kinds k ON k.id = g.kind WHERE g.id > 2 ORDER BY 1":                      "3 Кофе|4 NULL",
		"SELECT kind, COUNT(*), SUM(price) FROM goods GROUP BY kind HAVING COUNT(price) > 0 ORDER BY 1":                      "1 2 25.50|2 1 7.00",
		"SELECT MAX(id), MIN(price), COUNT(DISTINCT kind) FROM goods":                                                        "4 7.00 2",
		"SELECT MAX(id) FROM goods WHERE id < 0":                                                                             "NULL",
		"SELECT id FROM kinds k WHERE NOT EXISTS (SELECT 1 FROM goods WHERE kind = k.id)":                                    "3",
		"WITH c AS (SELECT kind FROM goods) SELECT kind FROM c UNION SELECT 9 ORDER BY kind DESC":                            "9|2|1|NULL",
		"SELECT id FROM goods ORDER BY id OFFSET 1 ROWS FETCH NEXT 2 ROWS ONLY":                                              "2|3",
		"SELECT 7 / 2, -7 % 4, 1.5 * 2, 'a' + N'б', COALESCE(NULL, 2), IIF(1 > 2, 'x', 'y')":                                 "3 -3 3.0 aб 2 y",
		"SELECT DATEDIFF(minute, '2024-01-01 10:00:59', '2024-01-01 10:01:00')":                                              "1",
		"DECLARE @n int = 0; WHILE 1 = 1 BEGIN SET @n += 1; IF @n = 3 BREAK; END; SELECT @n":                                 "3",
		"BEGIN TRY THROW 50001, 'x', 1; END TRY BEGIN CATCH SELECT ERROR_NUMBER(); END CATCH":                                "50001",
		"SELECT x.id FROM kinds k CROSS APPLY (SELECT TOP 1 id FROM goods WHERE kind = k.id ORDER BY price) x ORDER BY k.id": "1|3",
	} {
		require.Equal(t, want, strings.Join(query(t, src, text), "|"), text)
	}
}

func TestWrongStatementsGetTheServersErrorNumbers(t *testing.T) {
	src := standin.New(t)
	src.Exec(shop)
	for text, number := range map[string]int{
		"SELECT nothing FROM goods":                         207,
		"SELECT id FROM nowhere":                            208,
		"SELECT id FROM goods, kinds":                       209,
		"DECLARE @n int = 1; SELECT TOP @n id FROM goods":   102,
		"SELECT id FROM goods WHERE":                        102,
		"SELECT id FROM goods WHERE id = @missing":          137,
		"SELECT id, COUNT(*) FROM goods":                    8120,
		"INSERT kinds VALUES (1, N'again')":                 2627,
		"INSERT kinds VALUES (9, NULL)":                     515,
		"INSERT goods VALUES (9, 1, 12345678)":              8115,
		"DECLARE @b binary(10) = N'text'":                   257,
		"SELECT * FROM (SELECT id FROM goods ORDER BY 1) x": 1033,
	} {
		_, err := rows(src.SQL, text)
		requireNumber(t, number, err)
	}
}

func TestRowsComeOutOfKeyOrderUnlessAskedForInOrder(t *testing.T) {
	src := standin.NewStandIn(t)
	src.Exec(shop)
	require.Equal(t, []string{"4", "3"}, query(t, src, "SELECT TOP (2) id FROM goods"))
}

func TestASeekFindsWhatAScanFinds(t *testing.T) {
	src, random := standin.NewStandIn(t), rand.New(rand.NewPCG(1, 2))
	src.SQL.SetMaxIdleConns(1)
	src.Exec(`CREATE TABLE keyed (a int, b int, c int); CREATE UNIQUE CLUSTERED INDEX k ON keyed (a, b, c);
		INSERT keyed SELECT * FROM (VALUES (NULL), (0), (1), (2)) x(a), (VALUES (0), (1), (2)) y(b), (VALUES (0), (1), (2)) z(c);
		CREATE TABLE heap (a int, b int, c int); INSERT heap SELECT * FROM keyed`)
	var condition func(depth int) string
	condition = func(depth int) string {
		if depth == 0 {
			sides := []any{string(rune('a' + random.IntN(3))), random.IntN(3)}
			first := random.IntN(2)
			return fmt.Sprint(sides[first], " ", []string{"=", "=", "<", "<=", ">", ">=", "<>"}[random.IntN(7)], " ", sides[1-first])
		}
		return "(" + condition(random.IntN(depth)) + []string{" AND ", " AND ", " OR "}[random.IntN(3)] + condition(depth-1) + ")"
	}
	for i := range 400 {
		tail := " WHERE " + condition(3) + []string{" ORDER BY a, b, c", " ORDER BY a DESC, b DESC, c DESC"}[i%2]
		require.Equal(t, query(t, src, "SELECT * FROM heap"+tail), query(t, src, "SELECT * FROM keyed"+tail), tail)
	}
}
