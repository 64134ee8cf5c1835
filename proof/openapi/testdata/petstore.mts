const pet = await pets.getPetById({ petId: 1 });
export const name: string = pet.name;
export const status: "available" | "pending" | "sold" | undefined = pet.status;
await pets.updatePet({ body: pet });
await pets.uploadFile({ petId: 1, body: { file: new Uint8Array(1) } });
await pets.uploadFile({ petId: 1, body: { file: { data: "text", filename: "a.txt" } } });

// @ts-expect-error the id is required
await pets.getPetById({});
// @ts-expect-error it is a number
await pets.getPetById({ petId: "1" });
// @ts-expect-error there is no such property
export const colour = pet.colour;
