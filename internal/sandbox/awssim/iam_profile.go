package awssim

import "time"

type profile struct {
	entity
	// Role is the key of the role it holds, if any, since Filled.
	Role   string
	Filled time.Time
}

func readProfile(read func(*call, *profile) (object, *Error)) func(*call) (object, *Error) {
	return func(c *call) (object, *Error) {
		p := c.profiles.Get(iamKey(c.get("InstanceProfileName")))
		if p == nil {
			return nil, noSuchEntity("Instance Profile %s cannot be found.", c.get("InstanceProfileName"))
		}
		return read(c, p)
	}
}

func changeProfile(change func(*call, *profile) *Error) func(*call) (object, *Error) {
	return readProfile(func(c *call, p *profile) (object, *Error) {
		defer c.profiles.Put(iamKey(p.Name), p)
		return nil, change(c, p)
	})
}

func createProfile(c *call) (object, *Error) {
	made, failure := c.newEntity(c.get("InstanceProfileName"), "AIPA", 128)
	if failure != nil {
		return nil, failure
	}
	if c.profiles.Get(iamKey(made.Name)) != nil {
		return nil, conflict("EntityAlreadyExists", "Instance Profile %s already exists.", made.Name)
	}
	p := &profile{entity: made}
	c.profiles.Put(iamKey(p.Name), p)
	return getProfile(c, p)
}

func getProfile(c *call, p *profile) (object, *Error) {
	var roles []object
	if held := c.roles.Get(p.Role); held != nil {
		roles = append(roles, held.summary(c))
	}
	return object{"InstanceProfile": object{
		"InstanceProfileId": p.ID, "InstanceProfileName": p.Name, "Path": p.Path, "CreateDate": p.Created,
		"Arn": c.arn("iam", "", "instance-profile"+p.Path+p.Name), "Roles": roles, "Tags": p.Tags.describe("Key", "Value"),
	}}, nil
}

func deleteProfile(c *call, p *profile) (object, *Error) {
	if p.Role != "" {
		return nil, conflict("DeleteConflict", "Cannot delete entity, must remove roles from instance profile first.")
	}
	c.profiles.Delete(iamKey(p.Name))
	return nil, nil
}

func addRoleToProfile(c *call, p *profile) *Error {
	r := c.roles.Get(iamKey(c.get("RoleName")))
	switch {
	case r == nil || c.now.Sub(r.Created) < c.Delays.IAM/2:
		return noSuchRole(c)
	case c.now.Sub(p.Created) < c.Delays.IAM/2:
		return fail("InvalidParameterValue", "Value (%s) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name", p.Name)
	case p.Role != "":
		return conflict("LimitExceeded", "Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1")
	}
	p.Role, p.Filled = iamKey(r.Name), c.now
	return nil
}

func removeRoleFromProfile(c *call, p *profile) *Error {
	if p.Role != iamKey(c.get("RoleName")) {
		return noSuchRole(c)
	}
	p.Role = ""
	return nil
}
