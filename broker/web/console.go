package web

import (
	"cmp"
	"embed"
	"encoding/json"
	"net/http"
	"path"

	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

//go:embed console
var console embed.FS

// consolePolicy lets the console load only its own files, and refuses any text taken as markup.
const consolePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// consoleTypes does not depend on the machine's own table, which some get wrong for scripts.
var consoleTypes = map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}

func serveConsole(w http.ResponseWriter, r *http.Request) error {
	name := cmp.Or(r.PathValue("file"), "index.html")
	content, err := console.ReadFile("console/" + name)
	if err != nil {
		return errNotFound
	}
	w.Header().Set("Content-Security-Policy", consolePolicy)
	w.Header().Set("Content-Type", consoleTypes[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(content)
	return nil
}

// listedSubscriptions is as many as a person would look through.
const listedSubscriptions = 200

func (s *server) listSubscriptions(w http.ResponseWriter, r *http.Request) error {
	listing, err := s.broker.ListSubscriptions(r.Context(), &pb.ListSubscriptionsRequest{Limit: listedSubscriptions})
	if err != nil {
		return err
	}
	return writeMessage(w, listing)
}

func (s *server) listGroups(w http.ResponseWriter, r *http.Request) error {
	listing, err := s.broker.ListGroups(r.Context(), &pb.ListGroupsRequest{})
	if err != nil {
		return refusal(pb.ErrorCode_ERROR_CODE_UNAVAILABLE, status.Convert(err).Message())
	}
	return writeMessage(w, listing)
}

func writeMessage(w http.ResponseWriter, message proto.Message) error {
	encoded, err := protojson.MarshalOptions{UseProtoNames: true, EmitUnpopulated: true}.Marshal(message)
	if err == nil {
		writeJSON(w, http.StatusOK, json.RawMessage(encoded))
	}
	return err
}
