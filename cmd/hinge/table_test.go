package main

import "testing"

func TestFormulaLabelsAreEscapedForSpreadsheets(t *testing.T) {
	s := newShell(t)
	s.writeFile("rows", "label\tx\ty\tz\n=1+1\t1\t0\t0\n-1\t0\t1\t0\na,b\t0\t0\t1\n")
	s.mustRun("train multiclass rows -o m")
	for name, expected := range map[string]string{"out": "=1+1\n-1\na,b\n", "out.csv": "'=1+1\n-1\n\"a,b\"\n"} {
		s.mustRun("predict m rows -o " + name)
		s.assertEqual(s.readFile(name), expected)
	}
	s.writeFile("g", "0\n2\n")
	s.writeFile("names", "@SUM(A1)\n+\n")
	s.mustRun("search g --labels names -o out.CSV")
	s.assertEqual(s.readFile("out.CSV"), "query,row,distance,label\n0,1,2,+\n1,0,2,'@SUM(A1)\n")
}
