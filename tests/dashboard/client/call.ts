import createClient from "openapi-fetch";
import type { paths } from "./blogroll.js";

/** Follow a user's top suggestion, and return the lists from before and after. */
export async function followTheFirst(baseUrl: string, key: string, user: string): Promise<string[][]> {
  const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });

  async function suggest() {
    const { data, error } = await client.GET("/recommend/blogs/{user}", { params: { path: { user }, query: { k: 3 } } });
    if (!data) throw new Error(JSON.stringify(error));
    return data;
  }

  const before = await suggest();
  await client.POST("/events", {
    body: { events: [{ kind: "follow", user, blog: before.blogs[0].id, recommendation: before.id }] },
  });
  return [before, await suggest()].map((reply) => reply.blogs.map((blog) => blog.id));
}

// @ts-expect-error The types are exact enough to catch a kind of event that does not exist.
export const wrong: paths["/events"]["post"]["requestBody"]["content"]["application/json"] = { events: [{ kind: "wave" }] };
