package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/codemode/codemode"
	"github.com/codemode/codemode/pool"
	"github.com/codemode/codemode/providers/mcp"
)

func exit(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// program makes the calls that the scenario asks for, or else calls each tool with arguments that fit its schema.
const program = `
	const sample = (name, {type}) => ({string: "us-west1", number: 3, integer: 3, boolean: true})[type] ?? schemas.json_schema_2020_12_tool;
	const all = Object.entries(schemas).filter(([name]) => name !== "read_resource").map(([name, {properties = {}, required = []}]) =>
		({name, arguments: Object.fromEntries(required.map((key) => [key, sample(key, properties[key] ?? {})]))}));
	const errors = [];
	for (const call of given.toolCalls ?? all) {
		try {
			// A write is refused a null that its schema does not allow, and told to leave the key out.
			const value = await server[call.name](Object.fromEntries(Object.entries(call.arguments).filter(([, value]) => value !== null)));
			if (call.name === "list_resources" && value.resources.length) await server.read_resource(value.resources[0]);
		} catch (error) {
			errors.push(error.message);
		}
	}
	return errors.join("\n");`

// runScenario does what a user would: it runs a program, and signs in when it is told to.
func runScenario(address string) error {
	const signIns = 3 // a person gives up too
	folder, err := os.MkdirTemp("", "conformance")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	given := json.RawMessage(os.Getenv("MCP_CONFORMANCE_CONTEXT"))
	if len(given) == 0 {
		given = json.RawMessage("{}")
	}
	config, tokens := filepath.Join(folder, "mcp.json"), filepath.Join(folder, "oauth.json")
	err = writeConfig(config, address, given)
	if err != nil {
		return err
	}
	accept := func(context.Context, mcp.Elicitation) (mcp.Answer, error) { return mcp.Answer{Action: "accept"}, nil }
	servers, err := mcp.Open(config, mcp.Options{OAuthFile: tokens, Elicit: accept})
	if err != nil {
		return err
	}
	defer servers.Close()
	executor, err := pool.New(pool.Config{MaxWorkers: 1})
	if err != nil {
		return err
	}
	defer executor.Close()

	for range signIns {
		said, err := runProgram(executor, servers, given)
		fmt.Fprintln(os.Stderr, said)
		if err != nil || !strings.Contains(said, "codemode login server") {
			return err
		}
		login := exec.Command(os.Getenv("CODEMODE_COMMAND"), "login", "server", "--config", config)
		login.Env = append(os.Environ(), roleVariable+"=browser", "BROWSER="+os.Args[0], "CODEMODE_OAUTH_FILE="+tokens)
		login.Stderr = os.Stderr
		err = login.Run()
		if err != nil {
			return err
		}
	}
	return nil
}

func writeConfig(path, address string, given json.RawMessage) error {
	var credentials struct {
		ID     string `json:"client_id"`
		Secret string `json:"client_secret"`
		Key    string `json:"private_key_pem"`
	}
	err := json.Unmarshal(given, &credentials)
	if err != nil {
		return err
	}
	oauth := map[string]string{
		"clientId":          credentials.ID,
		"clientSecret":      credentials.Secret,
		"clientMetadataUrl": "https://conformance-test.local/client-metadata.json", // only ever sent as an id
	}
	if strings.HasPrefix(os.Getenv("MCP_CONFORMANCE_SCENARIO"), "auth/client-credentials") {
		oauth["grant"] = "client_credentials"
	}
	if credentials.Key != "" {
		oauth["privateKeyFile"] = path + ".pem"
		err = os.WriteFile(path+".pem", []byte(credentials.Key), 0o600)
	}
	server := map[string]any{"url": address, "oauth": oauth, "roots": []string{"."}}
	text, _ := json.Marshal(map[string]any{"mcpServers": map[string]any{"server": server}})
	return errors.Join(err, os.WriteFile(path, text, 0o600))
}

// runProgram returns what went wrong with the server or its calls.
func runProgram(executor codemode.Executor, servers *mcp.Servers, given json.RawMessage) (said string, err error) {
	servers.Wait(context.Background())
	said = servers.Unavailable()["server"]
	if said != "" {
		return said, nil
	}
	providers, schemas := servers.Providers(), map[string]json.RawMessage{}
	for _, tool := range providers[0].Tools {
		schemas[tool.Name] = tool.InputSchema
	}
	text, _ := json.Marshal(schemas)
	result, err := executor.Execute(context.Background(), codemode.Request{
		Code: program, Providers: providers, Inputs: map[string]json.RawMessage{"schemas": text, "given": given},
	})
	if err != nil {
		return "", err
	}
	err = result.Decode(&said)
	return said, err
}
