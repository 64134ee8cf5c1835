package limits

import (
	"reflect"
	"testing"

	"github.com/codemode/codemode"
)

func TestTheTableHasEachLimitOnce(t *testing.T) {
	var all codemode.Limits
	for i := range All {
		if All[i].Get(&all) != 0 {
			t.Errorf("%s is the field of an earlier row", All[i].Name)
		}
		All[i].Set(&all, 1)
	}
	for field, value := range reflect.ValueOf(all).Fields() {
		if value.IsZero() {
			t.Errorf("%s has no row", field.Name)
		}
	}
}
