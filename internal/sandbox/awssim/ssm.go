package awssim

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const (
	standardValue, advancedValue = 4096, 8192
	// ssmBatch is the most parameters that one call takes or returns.
	ssmBatch = 10
)

type parameter struct {
	ID, Region, Name, Type, Value string
	Version                       int
	Modified                      time.Time
}

type ssmInput struct {
	Name, Type, Tier, Value, Path, NextToken string
	Names                                    []string
	Tags                                     []keyValue
	Overwrite, Recursive                     bool
	MaxResults                               int
}

func ssmOperations() operations {
	return operations{
		"PutParameter": withInput(putParameter), "DeleteParameter": withInput(deleteParameter),
		"GetParameter": withInput(getParameter), "GetParameters": withInput(getParameters),
		"GetParametersByPath": withInput(getParametersByPath),
	}
}

// paths lists the folders that hold the parameter, each as REGION/FOLDER/.
func (p *parameter) paths() (paths []string) {
	for i, char := range p.Name {
		if char == '/' {
			paths = append(paths, p.Region+p.Name[:i+1])
		}
	}
	return paths
}

func (c *call) describeParameter(p *parameter) object {
	return object{
		"Name": p.Name, "Type": p.Type, "Value": p.Value, "Version": p.Version, "DataType": "text",
		"LastModifiedDate": epoch(p.Modified), "ARN": c.arn("ssm", p.Region, "parameter/"+strings.TrimPrefix(p.Name, "/")),
	}
}

func putParameter(c *call, in *ssmInput) (object, *Error) {
	p := c.parameters.Get(c.region + in.Name)
	longest := advancedValue
	if in.Tier == "" || in.Tier == "Standard" {
		longest = standardValue
	}
	switch {
	case !spelledWith(in.Name, "_.-/") || strings.Contains(in.Name+"/", "//") || strings.Count(in.Name, "/") > 15:
		return nil, fail("ValidationException", "Parameter name: each sub-path can be formed as a mix of letters, numbers and the following 3 symbols .-_")
	case in.Value == "" || len(in.Value) > longest:
		return nil, fail("ValidationException", "Parameters of this tier support a maximum parameter value of %d characters.", longest)
	case strings.Contains(in.Value, "{{") && strings.Contains(in.Value, "}}"):
		return nil, fail("ValidationException", `Parameter value can't nest another parameter. Do not use "{{}}" in the value.`)
	case in.Overwrite && len(in.Tags) > 0:
		return nil, fail("ValidationException", "Invalid request: tags and overwrite can't be used together.")
	case p != nil && !in.Overwrite:
		return nil, fail("ParameterAlreadyExists", "The parameter already exists. To overwrite this value, set the overwrite option in the request to true.")
	case p == nil && in.Type == "":
		return nil, fail("ValidationException", "A parameter type is required when you create a parameter.")
	case p == nil:
		p = &parameter{ID: c.upperID(""), Region: c.region, Name: in.Name, Type: in.Type}
	}
	p.Value, p.Version, p.Modified = in.Value, p.Version+1, c.now
	c.parameters.Put(c.region+p.Name, p)
	return object{"Version": p.Version}, nil
}

func getParameter(c *call, in *ssmInput) (object, *Error) {
	p := c.parameters.Get(c.region + in.Name)
	if p == nil {
		return nil, fail("ParameterNotFound", "")
	}
	return object{"Parameter": c.describeParameter(p)}, nil
}

func deleteParameter(c *call, in *ssmInput) (object, *Error) {
	_, failure := getParameter(c, in)
	if failure == nil {
		c.parameters.Delete(c.region + in.Name)
	}
	return nil, failure
}

func getParameters(c *call, in *ssmInput) (object, *Error) {
	if len(in.Names) == 0 || len(in.Names) > ssmBatch {
		return nil, fail("ValidationException", "Value at 'names' must have length between 1 and %d", ssmBatch)
	}
	found, missing := []object{}, []string{}
	for _, name := range in.Names {
		if p := c.parameters.Get(c.region + name); p != nil {
			found = append(found, c.describeParameter(p))
		} else {
			missing = append(missing, name)
		}
	}
	return object{"Parameters": found, "InvalidParameters": missing}, nil
}

func getParametersByPath(c *call, in *ssmInput) (object, *Error) {
	if in.MaxResults > ssmBatch {
		return nil, fail("ValidationException", "Value at 'maxResults' must be less than or equal to %d", ssmBatch)
	}
	folder := strings.TrimSuffix(in.Path, "/") + "/"
	found := slices.DeleteFunc(c.parameters.Find(c.region+folder), func(p *parameter) bool {
		return !in.Recursive && strings.Contains(p.Name[len(folder):], "/")
	})
	found, next := page(found, func(p *parameter) string { return p.ID }, in.NextToken, cmp.Or(in.MaxResults, ssmBatch))
	return object{"Parameters": each(found, c.describeParameter), "NextToken": next}, nil
}
