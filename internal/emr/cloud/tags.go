package cloud

import (
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
)

// TagList turns tags into a service's own type, in the order of their keys.
func TagList[T any](tags map[string]string, tag func(key, value *string) T) []T {
	var list []T
	for _, key := range slices.Sorted(maps.Keys(tags)) {
		list = append(list, tag(&key, aws.String(tags[key])))
	}
	return list
}

// TagMap is the reverse of TagList.
func TagMap[T any](list []T, parts func(T) (key, value *string)) map[string]string {
	tags := make(map[string]string, len(list))
	for _, tag := range list {
		key, value := parts(tag)
		tags[aws.ToString(key)] = aws.ToString(value)
	}
	return tags
}
