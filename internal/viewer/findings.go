package viewer

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"

	"github.com/jvmtap/jvmtap/internal/diagnosis"
	"github.com/jvmtap/jvmtap/internal/diagnosis/check"
	"github.com/jvmtap/jvmtap/internal/query"
)

// findings is what jvmtap report gives for the same range and JVM.
type findings struct {
	*diagnosis.Result
	// Harm is that of the first alarm, by which the front page ranks services.
	Harm *check.Harm `json:"harm,omitempty"`
}

func answerFindings(ctx context.Context, v *Viewer, values url.Values) ([]byte, error) {
	service, q, err := parseQuery(values)
	if err != nil {
		return nil, err
	}
	// As in the command, time without data must not change which stretches are judged.
	q.Range, err = query.WithinData(v.catalog, service, q.Range)
	if err != nil {
		return nil, err
	}
	result, err := diagnosis.Diagnose(ctx, v.catalog, diagnosis.Request{Service: service, Range: q.Range, JVM: q.JVM})
	if err != nil {
		return nil, err
	}
	answer := findings{Result: result}
	if result.Alarms() > 0 {
		answer.Harm = new(worstHarm(result.Findings[0]))
	}
	return json.Marshal(answer)
}

// worstHarm returns that of a finding or of one of its symptoms.
func worstHarm(finding *check.Finding) check.Harm {
	worst := check.Wastes
	if i := slices.IndexFunc(diagnosis.Checks, func(c check.Check) bool { return c.Name == finding.Check }); i >= 0 {
		worst = diagnosis.Checks[i].Harm
	}
	for _, symptom := range finding.Symptoms {
		if symptom.Alarm {
			worst = min(worst, worstHarm(symptom))
		}
	}
	return worst
}
