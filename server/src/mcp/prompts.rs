//! The enabled prompt packages.

use hookwell::registry::prompts::Prompt as Package;
use rmcp::ErrorData;
use rmcp::model::{
    GetPromptRequestParams, GetPromptResult, Prompt, PromptArgument, PromptMessage, Role,
};
use serde_json::{Map, Value};

use super::{Server, refusal};
use crate::rpc::Principal;

impl Server {
    pub(super) fn prompts(&self) -> Result<Vec<Prompt>, ErrorData> {
        let generation = self.0.host.registry().current().map_err(refusal)?;
        let mut prompts = Vec::new();
        for activation in
            generation.prompts().map_err(refusal)?.iter().filter(|it| !it.is_revoked())
        {
            let name = activation.name().to_string();
            match self.0.host.prompts().open(&name) {
                Ok(package) => {
                    let name = name.strip_prefix("local/").unwrap_or(&name);
                    prompts.push(Prompt::new(
                        name,
                        Some(activation.description()),
                        Some(arguments(&package)),
                    ));
                }
                Err(error) => tracing::warn!(%error, "the prompt {name} is not offered"),
            }
        }
        Ok(prompts)
    }

    pub(super) fn render(
        &self,
        principal: &Principal,
        request: GetPromptRequestParams,
    ) -> Result<GetPromptResult, ErrorData> {
        // Only the enabled version is offered.
        if request.name.contains('@') {
            return Err(ErrorData::invalid_params("a prompt is named without a version", None));
        }
        let package = self.0.host.prompts().open(&request.name).map_err(refusal)?;
        // MCP passes every argument as text.
        let typed = |(name, value): (String, Value)| {
            let value =
                value.as_str().map(|text| package.variable_from_text(&name, text)).unwrap_or(value);
            (name, value)
        };
        let variables: Map<_, _> = request.arguments.into_iter().flatten().map(typed).collect();
        let session = self.session(principal).map_err(refusal)?;
        let rendered = session.render_prompt(&request.name, &variables.into()).map_err(refusal)?;
        // MCP has no system role.
        let messages = rendered.messages.into_iter().map(|message| {
            let role = if message.role == "assistant" { Role::Assistant } else { Role::User };
            PromptMessage::new_text(role, message.content)
        });
        Ok(GetPromptResult::new(messages.collect()))
    }
}

fn arguments(package: &Package) -> Vec<PromptArgument> {
    let schema = package.variables().map_or(&Value::Null, |schema| schema.json());
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let argument = |(name, property): (&String, &Value)| {
        let mut argument = PromptArgument::new(name)
            .with_required(is_required(name) && property.get("default").is_none());
        argument.description = property["description"].as_str().map(str::to_owned);
        argument
    };
    schema["properties"].as_object().into_iter().flatten().map(argument).collect()
}
