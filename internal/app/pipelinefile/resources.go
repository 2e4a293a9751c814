package pipelinefile

import (
	"errors"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/apdex-stream/apdex-stream/internal/app/config/yamlfile"
)

// addResources gives f its own copy of the Benthos resources in the given files.
func (f *File) addResources(paths ...string) error {
	var problems []error
	for _, path := range paths {
		doc, err := yamlfile.Read(path)
		if err != nil {
			return err
		}
		f.Unset = append(f.Unset, doc.Unset...)
		for key, list := range yamlfile.Pairs(doc.Root) {
			if !strings.HasSuffix(key.Value, "_resources") || list.Kind != yaml.SequenceNode {
				problems = append(problems, doc.Problem(key, "%s is not a list of resources, such as cache_resources", key.Value))
				continue
			}
			yamlfile.ForgetLines(list)
			list.Content = append(list.Content, yamlfile.Items(yamlfile.Get(f.Root, key.Value))...)
			yamlfile.Put(f.Root, key.Value, list)
		}
	}
	return errors.Join(problems...)
}
