package onec

import (
	"bytes"

	"github.com/apdex-stream/apdex-stream/internal/rawjson"
)

// Versions is what 1C's library notes in a measurement's comment.
type Versions struct {
	Platform, Config, ConfigVersion, Client string
}

// ParseComment takes the versions out of a comment. The column cuts it at 1,000 characters and
// callers may write anything there, so it keeps each value that is whole and never fails.
func ParseComment(comment []byte) (v Versions) {
	var (
		fields rawjson.Fields
		buf    []byte
	)
	for fields.Reset(bytes.TrimPrefix(comment, []byte("\ufeff"))); fields.Next(); {
		if fields.Value().Kind() != rawjson.String {
			continue
		}
		var field *string
		switch string(fields.Key()) {
		case "Платф", "Platform0", "Platform":
			field = &v.Platform
		case "Конф", "Conf":
			field = &v.Config
		case "КонфВер", "ConfVer":
			field = &v.ConfigVersion
		case "ИнфКл", "InfCl":
			field = &v.Client
		default:
			continue
		}
		*field = string(fields.Value().Text(&buf))
	}
	return v
}

func (v Versions) appendMembers(dst []byte) []byte {
	dst = rawjson.AppendString(append(dst, `,"platform_version":`...), v.Platform)
	dst = rawjson.AppendString(append(dst, `,"config_name":`...), v.Config)
	dst = rawjson.AppendString(append(dst, `,"config_version":`...), v.ConfigVersion)
	return rawjson.AppendString(append(dst, `,"client":`...), v.Client)
}
