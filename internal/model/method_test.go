package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALambdaIsNamedAfterItsMethod(t *testing.T) {
	for name, want := range map[Method]string{
		"com.shop.Billing.quote":               "Billing.quote",
		"com.shop.Billing.lambda$quote$2":      "Billing.quote",
		"com.shop.Billing$Ledger.lambda$add$0": "Billing$Ledger.add",
		"com.shop.Billing.$anonfun$quote$1":    "Billing.quote",
		"com.shop.BillingKt.quote$lambda$0":    "BillingKt.quote",
		"com.shop.BillingKt.quote$lambda-0":    "BillingKt.quote",
		"com.shop.Billing.lambda$main$1":       "Billing.lambda$main$1",
		"com.shop.Billing.access$000":          "Billing.access$000",
	} {
		assert.Equal(t, want, name.InSource())
	}
}
