package main

import (
	"errors"

	"github.com/hinge/hinge/format"
)

// groupedData is the content of a file whose rows are grouped into documents or queries.
type groupedData interface{ Source() *format.Data }

type groupReader[Set groupedData] func(*format.Input, format.Options) (Set, error)

// loadGroupedFile loads one file, and queues its input summary.
func loadGroupedFile[Set groupedData](a *app, path string, o format.Options, read groupReader[Set]) (Set, error) {
	set, err := format.ReadFile(path, func(in *format.Input) (Set, error) { return read(in, o) })
	if err == nil {
		a.queueInputSummary(set.Source().Summary())
	}
	return set, err
}

// loadGroupedData loads one labelled file and, with the same schema, the optional validation file.
func loadGroupedData[Set groupedData](a *app, paths, validationPaths []string, o format.Options, read groupReader[Set]) (set, validation Set, err error) {
	if len(paths) != 1 || len(validationPaths) > 1 {
		return set, validation, errors.New("give one labelled file; concatenate several with cat")
	}
	o.Labelled = true
	set, err = loadGroupedFile(a, paths[0], o, read)
	if err == nil && len(validationPaths) > 0 {
		o.Schema = &set.Source().Schema
		validation, err = loadGroupedFile(a, validationPaths[0], o, read)
	}
	return set, validation, err
}
