package format

import (
	"bytes"
	"errors"
	"slices"
	"unicode/utf8"
)

// detect chooses the format by the first of these that speaks: a signature, the options, the extension, the content.
func detect(in *Input, o Options) (format Format, err error) {
	if format = in.formatByExtension(); o.Format != "" {
		if format, err = o.Format.resolve(); err != nil {
			return "", in.Errorf("%w", err)
		}
	}
	if _, isVecs := vecsTypes[string(format)]; isVecs || binTypes[string(format)].width > 0 {
		return format, nil // these start with counts, which may spell any signature
	}
	switch signed := formatBySignature(in); {
	case signed != "":
		return signed, nil
	case slices.Contains([]Format{formatNPY, formatIDX, formatNPZ, formatSafetensors, formatParquet}, format):
		return "", in.Errorf("it does not start as %s does", formats[format].title)
	}
	sample, err := textSample(in)
	if err != nil || o.Format != "" {
		return format, err
	}
	if format, err = textFormat(sample, format, in.extension(), o); err != nil {
		return "", in.Errorf("%w", err)
	}
	return format, nil
}

func formatBySignature(in *Input) Format {
	switch {
	case in.startsWith(npyMagic):
		return formatNPY
	case in.startsWith("PK\x03\x04"):
		return formatNPZ
	case in.startsWith("PAR1\x15"):
		return formatParquet
	case isSafetensors(in):
		return formatSafetensors
	case isIDX(in):
		return formatIDX
	}
	return ""
}

// textSample returns the first lines of an input, and refuses one that is not text.
func textSample(in *Input) ([]byte, error) {
	for _, other := range []struct{ magic, advice string }{
		{"\x89HDF", "HDF5: save one array as .npy"},
		{"\x89HINGEIX", "a saved index, which only hinge search and hinge info read: give the file that it was built from"},
		{"ARROW1", "Arrow or Feather: save it as Parquet"},
		{"BZh91AY", "compressed with bzip2: unpack it, or use gzip"},
		{"\xfd7zXZ", "compressed with xz: unpack it, or use gzip"},
		{"\x28\xb5\x2f\xfd", "compressed with zstd: unpack it, or use gzip"},
	} {
		if in.startsWith(other.magic) {
			return nil, in.Errorf("it is %s", other.advice)
		}
	}
	sample, err := in.sample()
	if err == nil && isBinary(sample, in.extension()) {
		return nil, in.Errorf("it is neither text nor a binary format that states its shape: save it as .npy, or give --format if it is fvecs or fbin")
	}
	return sample, err
}

// isBinary tells raw numbers from text in any encoding. One byte in ten of theirs is a control character.
func isBinary(sample []byte, extension string) bool {
	start, controls := sample[:min(len(sample), 1024)], 0
	for _, c := range start {
		if c < ' ' && c != '\t' && c != '\n' {
			controls++
		}
	}
	isSuspect := 50*controls > len(start) || isOneOf(extension, "bin", "raw", "f32")
	return bytes.IndexByte(sample, 0) >= 0 || isSuspect && !utf8.Valid(sample)
}

// textFormat chooses among the formats of text. The named one, if any, is the extension's.
func textFormat(sample []byte, named Format, extension string, o Options) (Format, error) {
	var trained Schema
	if o.Schema != nil {
		trained = *o.Schema
	}
	isSVMLight, hasLists := looksLikeSVMLight(sample)
	hasTableFlag := o.Header != nil || o.IgnoreColumns != nil || o.LabelColumn != "" || o.IDColumn != "" || o.VectorColumn != ""
	isTable := named == formatTable || hasTableFlag
	switch {
	case trained.Columns != nil:
		return formatColumns, nil
	case trained.Named && isSVMLight && !bytes.Contains(sample, []byte{'\t'}):
		return "", errors.New("it is SVM-light text, but training used CRFsuite's named features")
	case trained.Named:
		return formatCRFsuite, nil
	case named != "" && named != formatTable:
		return named, nil
	case o.Separator != 0:
		return formatTable, nil
	case looksLikeJSON(sample):
		return formatJSONL, nil
	case o.Sequences && isSVMLight && !hasLists && (bytes.Contains(sample, []byte("qid:")) || !looksLikeCRFsuite(sample)):
		return formatSVMLight, nil
	case o.Sequences && o.Schema == nil && o.VectorColumn == "":
		if format, err := tokenFormat(sample, o); format != "" || err != nil {
			return format, err
		}
		return formatTable, nil
	case isSVMLight && !isTable && hasLists && !o.MultiLabel:
		return "", errors.New("it may be a table with a column of times, or SVM-light with the several labels that \"hinge train multilabel\" takes: " +
			"give --format table or --format svmlight")
	case isSVMLight && !hasLists && hasTableFlag:
		return "", errors.New("it looks like SVM-light, but a flag says that it is a table: give --format svmlight or --format table")
	case isSVMLight && (!isTable || !hasLists): // such rows hold no cells, whatever the file is called
		return formatSVMLight, nil
	case named == formatTable:
		return formatTable, nil
	case looksLikeFASTA(sample):
		return "", errors.New(`it is FASTA, which only "hinge train motif" and its models take`)
	case looksLikeWords(sample, extension, o):
		return formatWords, nil
	case !isTable && looksLikeCRFsuite(sample):
		return formatCRFsuite, nil
	}
	return formatTable, nil
}

// looksLikeSVMLight reports whether more lines have only index:value after the label than have anything else there,
// and whether all those labels could also be several cells of a table.
func looksLikeSVMLight(sample []byte) (isSVMLight, hasLists bool) {
	votes, hasLists := 0, true
	for line := range bytes.Lines(sample) {
		label, rest := cutLabel(bytes.TrimSpace(line))
		rest, _, _ = bytes.Cut(rest, []byte{'#'})
		rest = bytes.TrimSpace(rest)
		first, _ := cutWord(rest)
		switch last := rest[bytes.LastIndexAny(rest, " \t")+1:]; {
		case len(rest) == 0 || len(label) > 0 && label[0] == '#':
		case isPlainPair(first) && (isPlainPair(last) || isAttribute(first)):
			votes++
			hasLists = hasLists && bytes.ContainsAny(label, ",;|")
		default:
			votes--
		}
	}
	return votes > 0, hasLists
}

func looksLikeFASTA(sample []byte) bool {
	header, rest, _ := bytes.Cut(sample, []byte{'\n'})
	letters, _, _ := bytes.Cut(rest, []byte{'\n'})
	return bytes.HasPrefix(header, []byte{'>'}) && len(letters) > 0 && !slices.ContainsFunc(letters, func(c byte) bool { return !nucleotides[c] })
}

// isPlainPair is false of a time with seconds, and of a row of cells that starts with a time.
func isPlainPair(word []byte) bool {
	return isAttribute(word) || isPair(word) && bytes.Count(word, []byte{':'}) == 1 && !bytes.ContainsAny(word, ",;|")
}

// looksLikeCRFsuite reports whether most fields after a tab are words. A table holds mostly numbers, and only
// rows of several lengths, or names with values, tell CRFsuite text from a table with columns of text.
func looksLikeCRFsuite(sample []byte) bool {
	votes, widths := 0, map[int]bool{}
	for line := range bytes.Lines(sample) {
		fields := bytes.Split(bytes.TrimRight(line, " \t\n"), []byte{'\t'})
		for _, field := range fields[1:] {
			switch cell := string(bytes.Trim(field, `" `)); {
			case isVector(cell):
				return false
			case isValue(cell):
				votes -= 3 // outweighs a header
			case cell != "":
				votes++
			}
		}
		if len(fields) > 1 {
			widths[len(fields)] = true
		}
	}
	return votes > 0 && (len(widths) > 1 || bytes.ContainsAny(sample, "=:"))
}
