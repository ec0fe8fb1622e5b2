package format

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Format names a kind of file. Options.Format also takes a usual extension, such as "csv" or "svm".
type Format string

// The formats that content can point to.
const (
	formatTable       Format = "table"
	formatSVMLight    Format = "svmlight"
	formatCRFsuite    Format = "crfsuite"
	formatColumns     Format = "columns"
	formatJSONL       Format = "jsonl"
	formatWords       Format = "word2vec"
	formatNPY         Format = "npy"
	formatIDX         Format = "idx"
	formatNPZ         Format = "npz"
	formatSafetensors Format = "safetensors"
	formatParquet     Format = "parquet"
)

type formatEntry struct {
	title      string // for Summary
	read       func(*Input, Options) (*Data, error)
	extensions []string // which settle the format
	synonyms   []string // which only Options.Format takes
}

var formats map[Format]formatEntry

func init() {
	formats = map[Format]formatEntry{
		formatTable:       {"a table", readTable, []string{"csv", "tsv", "tab", "psv"}, nil},
		formatSVMLight:    {"SVM-light", ReadSVMLight, []string{"svm", "svmlight", "libsvm", "letor"}, nil},
		formatCRFsuite:    {"CRFsuite text", ReadCRFsuite, nil, []string{"crf"}},
		formatColumns:     {"token columns", ReadColumns, nil, []string{"conll"}},
		"conllu":          {"CoNLL-U", ReadColumns, []string{"conllu"}, nil},
		formatJSONL:       {"JSON Lines", readJSONL, []string{"jsonl", "ndjson", "json"}, nil},
		formatWords:       {"word vectors", readWords, nil, []string{"glove", "vec"}},
		formatNPY:         {".npy", readArray(npyHeader), nil, nil},
		formatIDX:         {"IDX", readArray(idxHeader), nil, nil},
		formatNPZ:         {".npz", readColumnar(openNPZ), nil, nil},
		formatSafetensors: {"safetensors", readColumnar(openSafetensors), []string{"safetensors"}, nil},
		formatParquet:     {"Parquet", readColumnar(openParquet), nil, nil},
	}
	for name, element := range vecsTypes {
		formats[Format(name)] = formatEntry{"." + name, element.readVecs, []string{name}, nil}
	}
	for name, element := range binTypes {
		formats[Format(name)] = formatEntry{"." + name, readArray(element.binHeader), []string{name}, nil}
	}
}

// resolve returns the format that a user's word stands for.
func (f Format) resolve() (Format, error) {
	word := strings.ToLower(strings.TrimPrefix(string(f), "."))
	for format, entry := range formats {
		if word == string(format) || slices.Contains(entry.extensions, word) || slices.Contains(entry.synonyms, word) {
			return format, nil
		}
	}
	return "", fmt.Errorf("there is no format %s: give csv, tsv or one of %s", excerpt(string(f)), strings.Trim(fmt.Sprint(slices.Sorted(maps.Keys(formats))), "[]"))
}

// extension returns the end of the input's name in lower case, without its dot or a further ".gz".
func (in *Input) extension() string {
	return strings.TrimPrefix(filepath.Ext(strings.TrimSuffix(strings.ToLower(in.name), ".gz")), ".")
}

func (in *Input) formatByExtension() Format {
	extension := in.extension()
	for format, entry := range formats {
		if slices.Contains(entry.extensions, extension) {
			return format
		}
	}
	return ""
}
