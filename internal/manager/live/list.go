package live

import (
	"context"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// A page ends at whichever of these it meets first, so that large objects cannot fill the memory.
const (
	pageObjects = 250
	pageBytes   = 4 << 20
)

// Source is the objects of one kind, in all namespaces.
type Source struct {
	Client        rest.Interface
	Decoder       runtime.Decoder
	Resource      string
	FieldSelector string
}

func (s Source) request(options metav1.ListOptions) *rest.Request {
	options.FieldSelector = s.FieldSelector
	return s.Client.Get().Resource(s.Resource).VersionedParams(&options, metav1.ParameterCodec)
}

// each visits the objects a page at a time, and returns the list's version. It
// asks for the latest, since a list from the watch cache may ignore the limit.
func (s Source) each(ctx context.Context, visit func(runtime.Object)) (version string, err error) {
	for options := (metav1.ListOptions{Limit: pageObjects}); ; {
		body, err := s.readPage(ctx, options)
		if err != nil {
			return "", fmt.Errorf("listing %s: %w", s.Resource, err)
		}
		if len(body) > pageBytes && options.Limit > 1 {
			options.Limit = max(options.Limit/8, 1)
			continue
		}
		page, err := runtime.Decode(s.Decoder, body)
		if err != nil {
			return "", fmt.Errorf("listing %s: %w", s.Resource, err)
		}
		position, err := meta.ListAccessor(page)
		if err = errors.Join(err, meta.EachListItemWithAlloc(page, func(item runtime.Object) error { visit(item); return nil })); err != nil {
			return "", err
		}
		options.Continue = position.GetContinue()
		if options.Continue == "" {
			return position.GetResourceVersion(), nil
		}
		if len(body) < pageBytes/2 {
			options.Limit = min(2*options.Limit, pageObjects)
		}
	}
}

// readPage stops once a page is too large, unless it is a single object.
func (s Source) readPage(ctx context.Context, options metav1.ListOptions) ([]byte, error) {
	stream, err := s.request(options).Stream(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if options.Limit == 1 {
		return io.ReadAll(stream)
	}
	return io.ReadAll(io.LimitReader(stream, pageBytes+1))
}
