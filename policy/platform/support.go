package platform

import "time"

// Vendor is who sets the end of a build's support.
type Vendor string

// The vendors. AKS ends its support for a host years before Microsoft ends the security updates.
const (
	Microsoft Vendor = "Microsoft"
	AKS       Vendor = "AKS"
)

// Support is when a build's support ends, and by whose word.
type Support struct {
	Build Build
	Ends  time.Time
	By    Vendor
}

// Support returns a vendor's date if it has one of its own, and else Microsoft's. It reports false if none is known.
func (b Build) Support(vendor Vendor) (Support, bool) {
	support := Support{Build: b, By: Microsoft}
	day := b.release().supportEnds
	// These are from AKS's notices of retirement. It has moved them before.
	if onAKS, ok := map[Build]string{Server2019: "2026-03-01", Server23H2: "2026-05-15", Server2022: "2028-06-30"}[b]; ok && vendor == AKS {
		support.By = AKS
		day = onAKS
	}
	var err error
	support.Ends, err = time.Parse(time.DateOnly, day)
	return support, err == nil
}
