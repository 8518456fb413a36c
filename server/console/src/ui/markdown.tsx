// Markdown as elements, never as HTML: tags stay text, and images become links.

import { Lexer, type MarkedToken, type Token } from "marked";
import type { ComponentChild } from "preact";
import { useMemo } from "preact/hooks";
import { visible } from "../format.ts";

/** The parser is quadratic on some texts, so a longer one is shown as it was written. */
const MAX_LENGTH = 16_384;
const MAX_DEPTH = 16;

export function Markdown({ text }: { text: string }) {
  const content = useMemo(() => parse(text), [text]);
  return <div class="markdown">{content ?? <p>{visible(text)}</p>}</div>;
}

function parse(text: string): ComponentChild {
  if (text.length > MAX_LENGTH) return null;
  try {
    return elements(Lexer.lex(visible(text)), 0);
  } catch {
    // Nesting deep enough to exhaust the parser's stack.
    return null;
  }
}

function elements(tokens: Token[], depth: number): ComponentChild[] {
  return tokens.map((token) =>
    depth > MAX_DEPTH ? token.raw : element(token as MarkedToken, depth),
  );
}

function element(token: MarkedToken, depth: number): ComponentChild {
  const inner = (parent: { tokens: Token[] }) => elements(parent.tokens, depth + 1);
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "paragraph":
      return <p>{inner(token)}</p>;
    case "heading":
      // A message's headings are no part of the page's outline.
      return <p class="heading">{inner(token)}</p>;
    case "text":
      return token.tokens ? elements(token.tokens, depth + 1) : token.text;
    case "escape":
      return token.text;
    case "strong":
      return <strong>{inner(token)}</strong>;
    case "em":
      return <em>{inner(token)}</em>;
    case "del":
      return <del>{inner(token)}</del>;
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <pre>{token.text}</pre>;
    case "blockquote":
      return <blockquote>{inner(token)}</blockquote>;
    case "br":
      return <br />;
    case "hr":
      return <hr />;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "list": {
      const items = token.items.map((item) => <li>{inner(item)}</li>);
      return token.ordered ? <ol start={token.start || 1}>{items}</ol> : <ul>{items}</ul>;
    }
    case "table":
      return (
        <table>
          <thead>
            <tr>{token.header.map((cell) => (cell.text ? <th>{inner(cell)}</th> : <td />))}</tr>
          </thead>
          <tbody>
            {token.rows.map((row) => (
              <tr>
                {row.map((cell) => (
                  <td>{inner(cell)}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      );
    case "link":
      return outward(token.href, inner(token)) ?? token.raw;
    case "image":
      return outward(token.href, `[image: ${token.text || token.href}]`) ?? token.raw;
    default:
      return "block" in token && token.block ? <p>{token.raw.trimEnd()}</p> : token.raw;
  }
}

function outward(address: string, label: ComponentChild): ComponentChild {
  if (!/^https?:\/\//i.test(address)) return null;
  return (
    <a href={address} title={address} target="_blank" rel="noopener noreferrer">
      {label}
    </a>
  );
}
