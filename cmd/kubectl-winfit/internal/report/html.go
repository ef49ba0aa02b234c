package report

import (
	"bytes"
	_ "embed" // for the page
	"html/template"
	"time"
)

//go:embed page.html
var page string

// HTML returns one page that needs no script and no network.
func (r *Report) HTML(now time.Time) ([]byte, error) {
	parsed, err := template.New("page").Funcs(template.FuncMap{"groupName": groupName}).Parse(page)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = parsed.Execute(&out, struct {
		*Report
		Date              string
		States            []State
		Meanings          map[State]string
		Workloads, Images table
	}{r, now.UTC().Format("2 January 2006, 15:04 MST"), furthestFirst(), map[State]string{
		Done: "runs on the new build", Ready: "can move as it is", NeedsEdit: "its manifest holds it back",
		Moving: "is on its way", Failing: "fails on the new build",
		NeedsRebuild: "an image must be rebuilt", Unknown: "could not be checked",
	}, r.workloads(), r.rebuilds()})
	return out.Bytes(), err
}
