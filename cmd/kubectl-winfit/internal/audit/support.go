package audit

import (
	"time"

	"github.com/winfit/winfit/internal/verdict"
	"github.com/winfit/winfit/policy/message"
	"github.com/winfit/winfit/policy/platform"
	"github.com/winfit/winfit/policy/podimages"
)

// supportWarning is about the time that it takes to move a fleet to another build.
const supportWarning = 365 * 24 * time.Hour

// support looks at the newest build of each image, and at the hosts that the pods may use.
func support(containers podimages.Containers, hosts []verdict.Group, vendor platform.Vendor, now time.Time) (Risk, string) {
	var soonest platform.Support
	var words string
	consider := func(build platform.Build, by platform.Vendor, subject string) {
		next, known := build.Support(by)
		if !known {
			return
		}
		if soonest.Ends.IsZero() || next.Ends.Before(soonest.Ends) {
			soonest = next
			words = subject + " " + message.Windows(build) + ", " + message.Support(next, now)
		}
	}
	for _, container := range containers {
		if builds := container.Image.Builds(); len(builds) > 0 {
			consider(builds[len(builds)-1], platform.Microsoft, container.ImageName+" is built for nothing newer than")
		}
	}
	for _, host := range hosts {
		consider(host.Build, vendor, "it may use nodes of")
	}
	switch {
	case soonest.Ends.IsZero() || soonest.Ends.Sub(now) > supportWarning:
		return None, ""
	case soonest.Ends.Before(now):
		return SupportEnded, words
	default:
		return SupportEnding, words
	}
}
