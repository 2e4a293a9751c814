package maintain

// These finish what an edit of a file only begins, since they change rows that are stored.

import (
	"context"
	"fmt"

	"github.com/apdex-stream/apdex-stream/internal/apdex"
	"github.com/apdex-stream/apdex-stream/internal/app/verify"
)

// Masked counts what Mask has changed.
type Masked struct{ Names, Letters int }

// Mask applies the file's masking to what was stored before the file had it. It is safe to repeat.
func (p *Pipeline) Mask(ctx context.Context) (done Masked, err error) {
	seal, domain := p.writer.Seal(p.host), p.File.Domain()
	if seal.Secret == "" {
		return done, fmt.Errorf("%s masks nothing: set mask_users in onec_apdex, or dead_letters_secret in the output if a step of yours masks", p.File.Path)
	}
	if err := p.writer.Prepare(ctx); err != nil {
		return done, err
	}
	if done.Letters, err = seal.SealStored(ctx, p.DB, p.Name(), domain); err != nil {
		return done, err
	}
	if err := verify.ForgetValues(ctx, p.DB, p.Name(), domain); err != nil {
		return done, err
	}
	if err := p.writer.RemindOfLetters(ctx, p.DB, p.host); err != nil || p.onec == nil {
		return done, err
	}
	if done.Names, err = p.onec.Mapping.MaskStored(ctx, p.DB); err != nil {
		return done, err
	}
	return done, p.onec.Prepare(ctx, p.DB, func(string) {})
}

// spareHistory has a check spare what the file gives up, until Expire has confirmed that.
func (p *Pipeline) spareHistory(ctx context.Context, job verify.Job) error {
	if p.onec == nil || p.writer.Table != "" {
		return nil
	}
	expiry, err := apdex.PlanExpiry(ctx, p.DB, p.onec.Published())
	for i, route := range job.Routes {
		if route.KeepColumn != "" {
			job.Routes[i].KeepAge = expiry.KeepAge
		}
	}
	return err
}

// Expire returns what the file's retention would remove, and with apply puts it in force.
func (p *Pipeline) Expire(ctx context.Context, apply bool) (apdex.Expiry, error) {
	if p.onec == nil {
		return apdex.Expiry{}, fmt.Errorf("%s has no onec_apdex, and so no retention", p.File.Path)
	}
	expiry, err := apdex.PlanExpiry(ctx, p.DB, p.onec.Published())
	if err != nil || !apply || !expiry.Waits && expiry.Exposed == 0 {
		return expiry, err
	}
	if err := p.writer.Prepare(ctx); err != nil {
		return expiry, err
	}
	if err := apdex.Shorten(ctx, p.DB, p.onec.Published()); err != nil {
		return expiry, err
	}
	return expiry, p.onec.Prepare(ctx, p.DB, func(string) {})
}
