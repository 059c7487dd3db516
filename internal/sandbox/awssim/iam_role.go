package awssim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

// entity is what roles and instance profiles share.
type entity struct {
	ID, Name, Path string
	Created        time.Time
	Tags           tags
}

type role struct {
	entity
	Trust, Description, Boundary string
	Attached, Inline             []string
}

func iamOperations() operations {
	return operations{
		"CreateRole": createRole, "GetRole": readRole(getRole), "DeleteRole": readRole(deleteRole),
		"TagRole":   changeRole(func(c *call, r *role) *Error { return r.tag(c) }),
		"UntagRole": changeRole(func(c *call, r *role) *Error { return r.untag(c) }),

		"UpdateAssumeRolePolicy":        changeRole(func(c *call, r *role) *Error { return r.trust(c.get("PolicyDocument")) }),
		"PutRolePermissionsBoundary":    changeRole(setBoundary),
		"DeleteRolePermissionsBoundary": changeRole(setBoundary),

		"AttachRolePolicy": changeRole(attachPolicy), "ListAttachedRolePolicies": readRole(listAttachedPolicies),
		"ListEntitiesForPolicy": listPolicyHolders,
		"DetachRolePolicy":      changeRole(func(c *call, r *role) *Error { return dropPolicy(&r.Attached, c.get("PolicyArn")) }),
		"PutRolePolicy":         changeRole(putInlinePolicy), "ListRolePolicies": readRole(listInlinePolicies),
		"DeleteRolePolicy": changeRole(func(c *call, r *role) *Error { return dropPolicy(&r.Inline, c.get("PolicyName")) }),

		"CreateInstanceProfile": createProfile, "GetInstanceProfile": readProfile(getProfile),
		"DeleteInstanceProfile":    readProfile(deleteProfile),
		"AddRoleToInstanceProfile": changeProfile(addRoleToProfile), "RemoveRoleFromInstanceProfile": changeProfile(removeRoleFromProfile),
		"TagInstanceProfile":   changeProfile(func(c *call, p *profile) *Error { return p.tag(c) }),
		"UntagInstanceProfile": changeProfile(func(c *call, p *profile) *Error { return p.untag(c) }),
	}
}

func noSuchEntity(format string, args ...any) *Error {
	return &Error{http.StatusNotFound, "NoSuchEntity", fmt.Sprintf(format, args...)}
}

func conflict(code, format string, args ...any) *Error {
	return &Error{http.StatusConflict, code, fmt.Sprintf(format, args...)}
}

// iamKey is the row of a name or an ARN. IAM's names ignore letter case.
func iamKey(name string) string { return strings.ToLower(lastPart(name)) }

func lastPart(path string) string { return path[strings.LastIndex(path, "/")+1:] }

func (c *call) newEntity(name, idPrefix string, longest int) (entity, *Error) {
	if name == "" || len(name) > longest || !spelledWith(name, "_+=,.@-") {
		return entity{}, fail("ValidationError", "The name %q must have 1 to %d alphanumeric characters or any of +=,.@_-", name, longest)
	}
	made := entity{ID: c.upperID(idPrefix), Name: name, Path: cmp.Or(c.get("Path"), "/"), Created: c.now}
	failure := made.tag(c)
	return made, failure
}

func (e *entity) tag(c *call) *Error {
	return e.Tags.addPlain(c.tags("Tags.member"), "ValidationError")
}

func (e *entity) untag(c *call) *Error {
	e.Tags.remove(c.list("TagKeys.member"))
	return nil
}

func readRole(read func(*call, *role) (object, *Error)) func(*call) (object, *Error) {
	return func(c *call) (object, *Error) {
		r := c.roles.Get(iamKey(c.get("RoleName")))
		if r == nil {
			return nil, noSuchRole(c)
		}
		return read(c, r)
	}
}

func noSuchRole(c *call) *Error {
	return noSuchEntity("The role with name %s cannot be found.", c.get("RoleName"))
}

func changeRole(change func(*call, *role) *Error) func(*call) (object, *Error) {
	return readRole(func(c *call, r *role) (object, *Error) {
		defer c.roles.Put(iamKey(r.Name), r)
		return nil, change(c, r)
	})
}

func createRole(c *call) (object, *Error) {
	made, failure := c.newEntity(c.get("RoleName"), "AROA", 64)
	r := &role{entity: made, Description: c.get("Description"), Boundary: c.get("PermissionsBoundary")}
	if failure = cmp.Or(failure, r.trust(c.get("AssumeRolePolicyDocument"))); failure != nil {
		return nil, failure
	}
	if c.roles.Get(iamKey(r.Name)) != nil {
		return nil, conflict("EntityAlreadyExists", "Role with name %s already exists.", r.Name)
	}
	c.roles.Put(iamKey(r.Name), r)
	return getRole(c, r)
}

func (r *role) trust(document string) *Error {
	if !json.Valid([]byte(document)) {
		return fail("MalformedPolicyDocument", "This policy contains invalid Json")
	}
	r.Trust = document
	return nil
}

// summary is a role as its profile gives it: without its tags and boundary.
func (r *role) summary(c *call) object {
	return object{
		"RoleId": r.ID, "RoleName": r.Name, "Path": r.Path, "Arn": c.arn("iam", "", "role"+r.Path+r.Name), "CreateDate": r.Created,
		"AssumeRolePolicyDocument": strings.ReplaceAll(url.QueryEscape(r.Trust), "+", "%20"),
	}
}

func getRole(c *call, r *role) (object, *Error) {
	described := r.summary(c)
	described["Tags"], described["Description"], described["MaxSessionDuration"] = r.Tags.describe("Key", "Value"), optional(r.Description), 3600
	if r.Boundary != "" {
		described["PermissionsBoundary"] = object{"PermissionsBoundaryType": "Policy", "PermissionsBoundaryArn": r.Boundary}
	}
	return object{"Role": described}, nil
}

func deleteRole(c *call, r *role) (object, *Error) {
	key := iamKey(r.Name)
	switch {
	case len(r.Attached) > 0:
		return nil, conflict("DeleteConflict", "Cannot delete entity, must detach all policies first.")
	case len(r.Inline) > 0:
		return nil, conflict("DeleteConflict", "Cannot delete entity, must delete policies first.")
	case c.profiles.Count(key) > 0:
		return nil, conflict("DeleteConflict", "Cannot delete entity, must remove roles from instance profile first.")
	}
	for _, running := range c.clusters.Find(term("service-role", key)) {
		if !running.over(c.now) {
			running.Stranded = true
			c.clusters.Put(running.ID, running)
		}
	}
	c.roles.Delete(key)
	return nil, nil
}

func setBoundary(c *call, r *role) *Error {
	if r.Boundary == "" && c.get("PermissionsBoundary") == "" {
		return noSuchEntity("The role with name %s has no permissions boundary.", r.Name)
	}
	r.Boundary = c.get("PermissionsBoundary")
	return nil
}

func attachPolicy(c *call, r *role) *Error {
	policy := c.get("PolicyArn")
	if !strings.HasPrefix(policy, "arn:"+c.partition()+":iam::") {
		return fail("InvalidInput", "ARN %s is not valid.", policy)
	}
	r.Attached = including(r.Attached, policy)
	return nil
}

func putInlinePolicy(c *call, r *role) *Error {
	r.Inline = including(r.Inline, c.get("PolicyName"))
	return nil
}

func including(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(slices.Clip(list), item)
}

func dropPolicy(policies *[]string, policy string) *Error {
	at := slices.Index(*policies, policy)
	if at < 0 {
		return noSuchEntity("Policy %s was not found.", policy)
	}
	*policies = slices.Delete(slices.Clone(*policies), at, at+1)
	return nil
}

func listAttachedPolicies(_ *call, r *role) (object, *Error) {
	return object{"IsTruncated": false, "AttachedPolicies": each(r.Attached, func(arn string) object {
		return object{"PolicyArn": arn, "PolicyName": lastPart(arn)}
	})}, nil
}

func listPolicyHolders(c *call) (object, *Error) {
	name := func(r *role) string { return r.Name }
	holders := slices.SortedFunc(slices.Values(c.roles.Find(c.get("PolicyArn"))), func(a, b *role) int { return strings.Compare(a.Name, b.Name) })
	// IAM may return fewer than MaxItems.
	listed, marker := page(holders, name, c.get("Marker"), 100)
	return object{"IsTruncated": marker != nil, "Marker": marker, "PolicyRoles": each(listed, func(r *role) object {
		return object{"RoleName": r.Name, "RoleId": r.ID}
	})}, nil
}

func listInlinePolicies(_ *call, r *role) (object, *Error) {
	return object{"IsTruncated": false, "PolicyNames": r.Inline}, nil
}
