package main

import (
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
)

// noTarget marks a row that is there for comparison.
const noTarget = -1

type report [][5]string

func quantile(values []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return sorted[int(q*float64(len(sorted)-1)+0.5)]
}

func median(values []float64) float64 { return quantile(values, 0.5) }

func (r *report) add(measure, figure, detail string, value, target float64) {
	row := [5]string{measure, figure, "", "", detail}
	if target != noTarget {
		row[2], row[3] = fmt.Sprintf("<= %g", target), "met"
	}
	if target != noTarget && value > target {
		row[3] = "MISSED"
	}
	*r = append(*r, row)
}

// ratio divides round by round, so that a slow spell of the machine hits both sides.
func (r *report) ratio(measure string, ours, theirs []float64, unit string, target float64) {
	ratios := make([]float64, len(ours))
	for i := range ours {
		ratios[i] = ours[i] / theirs[i]
	}
	r.add(measure, fmt.Sprintf("%.2f (%.2f-%.2f)", median(ratios), slices.Min(ratios), slices.Max(ratios)),
		fmt.Sprintf("%.1f / %.1f %s", median(ours), median(theirs), unit), median(ratios), target)
}

func (r *report) amount(measure string, value, target float64, detail string) {
	r.add(measure, fmt.Sprintf("%.0f", value), detail, value, target)
}

func (r *report) print() {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer table.Flush()
	fmt.Fprintln(table, "\nMEASURE\tRESULT\tTARGET\t\tFROM")
	for _, row := range *r {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n", row[0], row[1], row[2], row[3], row[4])
	}
}
