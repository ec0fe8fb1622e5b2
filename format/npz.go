package format

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"

	"github.com/hinge/hinge/format/internal/columnar"
)

// openNPZ lists the arrays of a NumPy archive.
func openNPZ(in *Input, file *io.SectionReader) (columns []columnar.Column, err error) {
	errOther := errors.New("it is a zip archive, such as .pt or .xlsx, but not a whole .npz: save it as .npz, .npy, safetensors or CSV")
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return nil, errOther
	}
	for _, member := range archive.File {
		name, isArray := strings.CutSuffix(member.Name, ".npy")
		if !isArray {
			continue
		}
		const bestRatio = 1032 // of deflate
		if member.UncompressedSize64/bestRatio > uint64(file.Size()) {
			return nil, in.failure(io.ErrUnexpectedEOF)
		}
		var a array
		open := func() (*Input, error) {
			content, err := member.Open()
			if err != nil {
				return nil, err
			}
			part := in.part(content, int64(member.UncompressedSize64))
			a, err = npyHeader(part)
			return part, err
		}
		if _, err := open(); err != nil {
			return nil, err
		}
		if len(a.shape) > 0 {
			columns = append(columns, a.column(name, open))
		}
	}
	switch {
	case len(columns) == 0:
		return nil, errOther
	case slices.ContainsFunc(archive.File, func(member *zip.File) bool { return member.Name == "format.npy" }) &&
		slices.ContainsFunc(columns, func(c columnar.Column) bool { return c.Name == "shape" }):
		return nil, errors.New("it is a SciPy sparse matrix: save it with scikit-learn's dump_svmlight_file")
	}
	return columns, nil
}
