package viewer

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/jvmtap/jvmtap/internal/query"
)

// pageData is what the page starts with.
type pageData struct {
	Services  []*query.Service `json:"services"`
	Truncated bool             `json:"truncated"`
	Saved     *saved           `json:"saved,omitempty"`
}

func (d pageData) write(w io.Writer, policy string) error {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zipper).Encode(d), zipper.Close()); err != nil {
		return err
	}
	return templates.ExecuteTemplate(w, "page", struct {
		pageData
		Packed, Policy string
	}{d, base64.StdEncoding.EncodeToString(packed.Bytes()), policy})
}

// services returns what the live page starts with, and asks for again to learn of new data.
func (v *Viewer) services() (pageData, error) {
	services, truncated, err := query.Services(v.catalog)
	return pageData{Services: append([]*query.Service{}, services...), Truncated: truncated}, err
}

func (v *Viewer) servePage(w *response, _ *http.Request) error {
	data, err := v.services()
	if err != nil {
		return err
	}
	policy := pagePolicy("self")
	w.header.Set("Content-Security-Policy", policy)
	return data.write(w, policy)
}
